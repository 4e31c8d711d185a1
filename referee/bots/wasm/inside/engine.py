"""How wasmtime is set up, so that a module computes the same on every host."""

import platform
import sys

from wasmtime import Config, Engine

WASI = "wasi_snapshot_preview1"
_STACK = 2**20
_X86_64_V2 = ("has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt")


def new_engine() -> Engine:
    config = Config()
    config.consume_fuel = True
    config.cranelift_nan_canonicalization = True
    config.wasm_relaxed_simd_deterministic = True
    config.max_wasm_stack = _STACK
    config.parallel_compilation = False
    # Threads race, and the others would give a bot memory besides the one that is limited.
    config.wasm_threads = config.wasm_multi_memory = config.wasm_memory64 = False
    config.wasm_gc = config.wasm_exceptions = config.gc_support = False
    if (sys.platform, platform.machine()) == ("linux", "x86_64"):
        # Code for this very processor would have other frames, and so overflow the stack at another depth.
        config.target = "x86_64-unknown-linux-gnu"
        for feature in _X86_64_V2:
            config.cranelift_flag_enable(feature)
    return Engine(config)
