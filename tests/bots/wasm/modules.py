"""Small WebAssembly bots, written as text so that their tests need no compiler."""

from wasmtime import wat2wasm

_BOT = r"""
(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") PAGES)
  (global $moves (mut i32) (i32.const 0))
  (global $note (mut i64) (i64.const 0))
  (data (i32.const 200) "durak ready\n")
  (data (i32.const 220) " # 0000000000000000\n")
  (data (i32.const 240) "[\"printed\", 0, 0, true, \"take\\n\", 0]\n")
  (func $print (param $file i32) (param $at i32) (param $size i32)
    (i32.store (i32.const 0) (local.get $at))
    (i32.store (i32.const 4) (local.get $size))
    (drop (call $write (local.get $file) (i32.const 0) (i32.const 1) (i32.const 8))))
  (func $now (result i64)
    (drop (call $clock (i32.const 1) (i64.const 0) (i32.const 16)))
    (i64.load (i32.const 16)))
  (func $chance (result i64)
    (drop (call $random (i32.const 16) (i32.const 8)))
    (i64.load (i32.const 16)))
  (func $sleep (param $nanoseconds i64)
    (i32.store (i32.const 80) (i32.const 1))
    (i64.store (i32.const 88) (local.get $nanoseconds))
    (drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 8))))
  (func $count (param $left i64)
    (loop (br_if 0 (i64.gt_s (local.tee $left (i64.sub (local.get $left) (i64.const 1))) (i64.const 0)))))
  (func $think (param $nanoseconds i64) (local $until i64)
    (local.set $until (i64.add (call $now) (local.get $nanoseconds)))
    (loop (call $count (i64.const 20000)) (br_if 0 (i64.lt_u (call $now) (local.get $until)))))
  (func $recurse (call $recurse) (global.set $note (i64.const 0)))
  (func (export "_start") (local $end i32) (local $digit i32)
    (call $print (i32.const 1) (i32.const 200) (i32.const 12))
    (loop $requests
      (i32.store (i32.const 0) (i32.const 1024))
      (i32.store (i32.const 4) (i32.const 60000))
      (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
      (if (i32.eqz (i32.load (i32.const 8))) (then return))
      (global.set $moves (i32.add (global.get $moves) (i32.const 1)))
      BEFORE_EACH_MOVE
      ;; The first legal move begins 17 bytes in. The note follows, with a letter for each four bits.
      (local.set $end (i32.const 1041))
      (loop (br_if 0 (i32.ne (i32.const 34)
        (i32.load8_u (local.tee $end (i32.add (local.get $end) (i32.const 1)))))))
      (memory.copy (local.get $end) (i32.const 220) (i32.const 20))
      (local.set $digit (i32.const 16))
      (loop
        (i64.store8 offset=2 (i32.add (local.get $end) (local.get $digit))
          (i64.add (i64.const 97) (i64.and (global.get $note) (i64.const 15))))
        (global.set $note (i64.rotr (global.get $note) (i64.const 4)))
        (br_if 0 (local.tee $digit (i32.sub (local.get $digit) (i32.const 1)))))
      (call $print (i32.const 1) (i32.const 1041) (i32.sub (local.get $end) (i32.const 1021)))
      (br $requests))))
"""

# It thinks by the clock for a random while, and notes what the clock and its chance then say.
THINKER = """
(call $think (i64.rem_u (call $chance) (i64.const 1000000)))
(global.set $note (i64.xor (call $now) (call $chance)))
"""


def on_move(number, code):
    return f"(if (i32.eq (global.get $moves) (i32.const {number})) (then {code}))"


def write_bot(path, before_each_move="", pages=1):
    """It plays the first legal move, with $note as its note."""
    path.write_bytes(
        wat2wasm(_BOT.replace("BEFORE_EACH_MOVE", before_each_move).replace("PAGES", str(pages)))
    )
    return path


def number_in(note):
    return int("".join(f"{ord(letter) - ord('a'):x}" for letter in note), 16)
