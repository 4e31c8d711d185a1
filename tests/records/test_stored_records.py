import io

from referee.records.documents import Record, read_record, write_sealed
from tests.records.forging import KEY
from tests.release.samples import HERE


def test_each_record_that_a_release_stored_is_written_again_to_the_byte():
    records = [path for path in HERE.glob("format-*/**/*.json") if b'"type":"seal"' in path.read_bytes()]
    assert {read_record(path, Record).record.format for path in records} == {1, 2, 3, 4, 5}
    for path in records:
        write_sealed(file := io.BytesIO(), read_record(path, Record).record, KEY)
        again = file.getvalue()
        assert again.splitlines()[:-1] == path.read_bytes().splitlines()[:-1]
