"""Runs WebAssembly bots. Only `inside` imports wasmtime, and only the sandbox runs that."""
