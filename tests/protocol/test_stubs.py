import runpy
import shutil

from tests.command import CHECKOUT


def stale_stubs(proto):
    """The committed files that differ from what this copy of proto/ generates."""
    generated = runpy.run_path(str(proto / "generate.py"))["stubs"]()
    names = {path.relative_to(proto.parent): content for path, content in generated.items()}
    return [name for name, content in names.items() if (CHECKOUT / name).read_bytes() != content]


def test_the_committed_stubs_are_those_that_the_protocol_generates():
    assert stale_stubs(CHECKOUT / "proto") == [], "run `make stubs`"


def test_a_change_to_the_protocol_makes_them_stale(tmp_path):
    proto = shutil.copytree(CHECKOUT / "proto", tmp_path.resolve() / "proto")
    with (proto / "durak/v1/bot.proto").open("a") as file:
        file.write("message Novelty {}\n")
    assert {name.parts[0] for name in stale_stubs(proto)} == {"referee", "sample_bots"}
