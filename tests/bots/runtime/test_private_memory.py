import dataclasses

import pytest

from tests.bots.submitting import file_of, printed, run

SHARING = """
import multiprocessing, multiprocessing.pool, multiprocessing.shared_memory, sys

def count(total, lock, results):
    for _ in range(200):
        with lock:
            total.value += 1
    results.put(lock.acquire(timeout=60))
    lock.release()

if __name__ == "__main__":
    print(multiprocessing.pool.ThreadPool(2).map(abs, [-1]))
    context = multiprocessing.get_context(METHOD)
    with context.Pool(1) as pool:
        print(pool.map(abs, [-2]))
    total, lock, results = context.RawValue("i"), context.Lock(), context.Queue()
    lock.acquire()
    child = context.Process(target=count, args=(total, lock, results))
    child.start()
    print(lock.acquire(block=False), total.value)
    lock.release()
    print(results.get(), total.value)
    child.join()
    block = multiprocessing.shared_memory.SharedMemory(create=True, size=8)
    block.buf[0] = 7
    other = multiprocessing.shared_memory.SharedMemory(block.name)
    print(other.buf[0])
    block.unlink()
"""


@pytest.mark.parametrize("method", [None, "spawn"])
def test_pools_locks_queues_and_shared_values_work(store, sandbox, tmp_path, method):
    bot = store.add(file_of(tmp_path / "bot.py", SHARING.replace("METHOD", repr(method))))
    assert printed(sandbox, store, bot).splitlines() == ["[1]", "[2]", "False 0", "True 200", "7"]


def test_the_hosts_shared_memory_stays_shut(store, sandbox, tmp_path):
    program = store.program(
        store.add(file_of(tmp_path / "bot.py", "import multiprocessing as m; m.Lock()")).digest
    )
    python, script = program.argv
    assert b"PermissionError" in run(sandbox, dataclasses.replace(program, argv=(python, "-S", script)))[1]
