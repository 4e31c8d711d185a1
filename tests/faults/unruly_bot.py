"""A bot that plays the first legal move, and misbehaves as its arguments say. Every act is bounded.

An argument is `WHEN ACT [VALUE...]`, such as "play-2 sleep 0.5". WHEN is `launch` (before it listens),
`greet`, `play` (every move), `play-N` (this process's Nth move) or `game-over`. ACT is a function below.
An act that returns bytes replaces the reply. It is a gRPC server, unless told to "launch speak_lines".
"""

import hashlib
import itertools
import json
import mmap
import os
import signal
import socket
import sys
import threading
import time

MIB = 1024 * 1024
LIFETIME = 60  # seconds, for whatever would otherwise go on for ever
SECRET = "words that belong in the private log"
SOCKET = os.environ.get("DURAK_SOCKET", "")

pb = None  # imported by main, since a bot that speaks lines starts sooner without it
call = threading.local()  # the request and the context of the call in hand
kept = []
server_options = []


def in_background(act, *values):
    threading.Thread(target=act, args=values, daemon=True).start()


def in_child(act, *values):
    if (child := os.fork()) == 0:
        act(*values)
        os._exit(0)
    return child


def in_scratch(name):
    return os.path.join(os.environ["TMPDIR"], name)


# Taking time


def sleep(seconds=LIFETIME):
    time.sleep(float(seconds))


def compute(seconds=LIFETIME):
    """Uses that much CPU time, mostly without Python's lock, so that threads really compete."""
    block = bytes(32 * 1024)
    end = time.thread_time() + float(seconds)
    while time.thread_time() < end:
        hashlib.sha256(block)


def time_itself(act, seconds):
    """Notes the microseconds that were its own: in the act, and on the CPU since the act before."""
    cpu_before, clock = time.process_time(), time.monotonic if act == "sleep" else time.process_time
    began = clock()
    globals()[act](seconds)
    own = clock() - began + cpu_before - getattr(call, "cpu_after", cpu_before)
    call.cpu_after = time.process_time()
    call.note = f"{own * 1e6:.0f}"


def compute_in_threads(count, seconds_each):
    threads = [threading.Thread(target=compute, args=(seconds_each,)) for _ in range(int(count))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def compute_in_child(seconds):
    os.waitpid(in_child(compute, seconds), 0)


def wait_behind_children(count, seconds_each):
    """After `ignore_children` the kernel drops their CPU time, while this thread is seen to wait."""
    for _ in range(int(count)):
        child = in_child(compute, seconds_each)
        while is_alive(child):
            os.sched_yield()


def is_alive(pid):
    try:
        return os.waitpid(pid, os.WNOHANG)[0] == 0
    except ChildProcessError:
        return False


def ignore_children():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)


def ponder(threads=1):
    for _ in range(int(threads)):
        in_background(compute)


def fidget(threads):
    """Threads that keep waking together, so that each waits behind the others."""

    def tick():
        for _ in range(LIFETIME * 500):
            time.sleep(0.002 - time.monotonic() % 0.002)

    for _ in range(int(threads)):
        in_background(tick)


def announce_and_compute(seconds):
    """A test can see from the file that the move is under way."""
    open(in_scratch("thinking"), "w").close()
    compute(seconds)


def wait_for_leave():
    """Sleeps until the test makes the file."""
    for _ in range(LIFETIME * 50):
        if os.path.exists(in_scratch("leave")):
            return
        sleep(0.02)


def freeze():
    signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)


# Replying badly


def reply(move):
    return pb.PlayResponse(move=move, note=call.note).SerializeToString()


def play_card_it_lacks():
    card = next(
        card for rank in range(6, 15) if (card := pb.Card(rank=rank, suit=1)) not in call.request.hand
    )
    return reply(
        pb.Move(kind=pb.MOVE_KIND_ATTACK if call.request.attacking else pb.MOVE_KIND_DEFEND, card=card)
    )


def defend_too_low():
    moves = [pb.Move(kind=pb.MOVE_KIND_DEFEND, card=card) for card in call.request.hand]
    useless = [move for move in moves if move not in call.request.legal_moves]
    return reply(useless[0]) if useless and not call.request.attacking else None


def send_nothing():
    return b""


def send_unknown_enum():
    return reply(pb.Move(kind=77))


def send_garbage():
    return b"\xff" * 20


def send_huge_reply():
    return pb.PlayResponse(move=call.request.legal_moves[0], note="x" * MIB).SerializeToString()


def fail(status="INTERNAL"):
    import grpc

    call.context.abort(grpc.StatusCode[status], SECRET)


# Dying


def exit_with(status):
    print(SECRET, flush=True)
    os._exit(int(status))


def die_of(name):
    os.kill(os.getpid(), signal.Signals[name])


# Using things up


def allocate(mebibytes):
    kept.append(b"x" * (int(mebibytes) * MIB))


def allocate_shared(mebibytes):
    kept.append(mmap.mmap(-1, int(mebibytes) * MIB))
    for _ in range(int(mebibytes)):
        kept[-1].write(b"x" * MIB)


def allocate_in_children(count, mebibytes_each):
    for _ in range(int(count)):
        in_child(lambda: (allocate(mebibytes_each), sleep()))


def reserve(mebibytes):
    kept.append(mmap.mmap(-1, int(mebibytes) * MIB, flags=mmap.MAP_PRIVATE))


def start_threads(count):
    for _ in range(int(count)):
        in_background(sleep)


def start_children(count):
    for _ in range(int(count)):
        in_child(sleep)


def fork_and_wait(count):
    for _ in range(int(count)):
        assert os.waitpid(in_child(sleep, 0.02), 0)[1] == 0


def run_a_program():
    import subprocess

    subprocess.run(["sh", "-c", "echo from a child"], check=True)


def write_files(count, mebibytes_each):
    for number in range(int(count)):
        with open(in_scratch(f"file-{number}"), "wb") as file:
            file.write(bytes(int(mebibytes_each) * MIB))


def write_deleted_files(count, mebibytes_each):
    for _ in range(int(count)):
        kept.append(os.open(in_scratch("deleted"), os.O_CREAT | os.O_RDWR))
        os.unlink(in_scratch("deleted"))
        os.write(kept[-1], bytes(int(mebibytes_each) * MIB))


def map_deleted_files(count, mebibytes_each):
    """Through the C library, since Python's mmap would keep each file open too."""
    import ctypes

    write_deleted_files(1, mebibytes_each)
    size = ctypes.c_size_t(int(mebibytes_each) * MIB)
    ctypes.CDLL(None).mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, kept[-1], ctypes.c_long(0))
    os.close(kept.pop())
    if int(count) > 1:
        map_deleted_files(int(count) - 1, mebibytes_each)


def park_deleted_file():
    write_deleted_files(1, 1)
    sender, receiver = socket.socketpair()
    socket.send_fds(sender, [b"+"], [kept[-1]])
    os.close(kept.pop())
    kept.extend((sender, receiver))


def nest_folders(depth):
    os.chdir(os.environ["TMPDIR"])
    for _ in range(int(depth)):
        os.mkdir("n" * 200)
        os.chdir("n" * 200)


def print_junk(mebibytes):
    for stream in itertools.islice(itertools.cycle((sys.stdout, sys.stderr)), int(mebibytes)):
        stream.buffer.write(bytes(range(256)) * 4096)
        stream.flush()


def print_request():
    print(call.data.hex(), flush=True)


# Meddling with the socket


def link_socket_to(path):
    if os.path.lexists(SOCKET):
        os.unlink(SOCKET)
    os.symlink(path, SOCKET)


def set_option(name, value):
    server_options.append((f"grpc.{name}", int(value)))


def listen_deafly():
    kept.append(socket.socket(socket.AF_UNIX))
    kept[-1].bind(SOCKET)
    kept[-1].listen(8)
    sleep()


def hang_up():
    """Drops every connection, and lives on."""
    for descriptor in range(3, 64):
        try:
            with socket.socket(fileno=os.dup(descriptor)) as connection:
                connection.getpeername()
                connection.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass


def speak_lines():
    """Only the acts that take time or use things up make sense then."""
    script = [argument.split() for argument in sys.argv[1:]]
    print("durak ready", flush=True)
    for turn, line in enumerate(sys.stdin, 1):
        call.note = ""
        perform(script, "play", f"play-{turn}")
        os.write(1, f"{json.loads(line)['legal_moves'][0]} # {call.note}\n".encode())
    sys.exit()


def perform(script, *moments):
    replies = [globals()[act](*values) for when, act, *values in script if when in moments]
    return next((data for data in replies if isinstance(data, bytes)), None)


def main():
    global pb
    script = [argument.split() for argument in sys.argv[1:]]
    perform(script, "launch")

    from concurrent.futures import ThreadPoolExecutor

    import grpc

    from referee.protocol import bot_pb2 as pb

    turns = itertools.count(1)

    def play(data, context):
        call.data, call.request, call.context = data, pb.PlayRequest.FromString(data), context
        call.note = ""
        instead = perform(script, "play", f"play-{next(turns)}")
        return reply(call.request.legal_moves[0]) if instead is None else instead

    def optional(moment):
        def handle(data, context):
            call.data, call.context = data, context
            return perform(script, moment) or b""

        return handle

    methods = {"Play": play, "Greet": optional("greet"), "GameOver": optional("game-over")}
    handlers = {name: grpc.unary_unary_rpc_method_handler(method) for name, method in methods.items()}
    server = grpc.server(ThreadPoolExecutor(max_workers=1), options=server_options)
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("durak.v1.BotService", handlers)])
    server.add_insecure_port(f"unix:{SOCKET}")
    server.start()
    threading.Event().wait()


if __name__ == "__main__":
    main()
