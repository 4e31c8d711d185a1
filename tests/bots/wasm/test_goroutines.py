import os
import subprocess

import pytest

from tests.command import referee

READER = """package main

import ("bufio"; "fmt"; "os")

func main() {
    lines := make(chan string, 8)
    go func() {
        for input := bufio.NewScanner(os.Stdin); input.Scan(); {
            lines <- input.Text()
        }
    }()
    fmt.Println("durak ready")
    for range lines {
        fmt.Println("take")
    }
}
"""


@pytest.mark.toolchains
@pytest.mark.parametrize("meter", ["time", "fuel"])
def test_a_go_bot_that_reads_in_a_goroutine_is_told_why_it_hangs(tmp_path, meter):
    (tmp_path / "main.go").write_text(READER)
    target = os.environ | {"GOOS": "wasip1", "GOARCH": "wasm"}
    subprocess.run(["go", "build", "-o", "bot.wasm", "main.go"], cwd=tmp_path, env=target, check=True)
    done = referee("check", "bot.wasm", "--set", f"clock.meter={meter}", cwd=tmp_path)
    assert "a goroutine that waits for input stops all the others" in " ".join(done.stdout.split())
