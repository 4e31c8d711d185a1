"""Runtimes with many threads, large reservations and signals of their own run under the filter."""

import dataclasses
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from referee.sandbox.isolation import Program
from tests.sandbox.running import output_of

pytestmark = pytest.mark.toolchains

# On one core, a collection ends only if the runtime can interrupt the spinning goroutine with a signal.
GO = """package main
import ("fmt"; "os"; "os/exec"; "runtime")
func main() {
    go func() { for {} }()
    runtime.Gosched()
    runtime.GC()
    if _, err := os.CreateTemp("", ""); err != nil { panic(err) }
    child := exec.Command("sleep", "60")
    if err := child.Start(); err != nil { panic(err) }
    if err := child.Process.Kill(); err != nil { panic(err) }
    child.Wait()
    fmt.Println("done")
}
"""
NODE = """
const { Worker } = require("worker_threads");
require("fs").promises.writeFile(require("os").tmpdir() + "/note", "x").then(() => {
  new Worker("require('child_process').execSync('true')", { eval: true }).on("exit", (status) => {
    console.log(status === 0 ? "done" : "failed");
  });
});
"""
JAVA = """import java.nio.file.*;
public class Bot {
    public static void main(String[] arguments) throws Exception {
        Files.writeString(Files.createTempFile("note", ""), "" + new java.security.SecureRandom().nextInt());
        for (int n = 0; n < 40; n++) new Thread(System::gc).start();
        System.out.println(new ProcessBuilder("true").start().waitFor() == 0 ? "done" : "failed");
    }
}
"""


def installed(name):
    found = shutil.which(name)
    assert found, f"{name} is not installed"
    return Path(found).resolve()


@pytest.fixture(scope="module", params=["go", "node", "java"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    tool = installed(request.param)
    if request.param == "go":
        (folder / "main.go").write_text(GO)
        subprocess.run([tool, "build", "-o", "bot", "main.go"], cwd=folder, check=True)
        return Program(("./bot",), folder)
    if request.param == "node":
        return Program((str(tool), "-e", NODE), folder, (tool,))
    (folder / "Bot.java").write_text(JAVA)
    subprocess.run([tool.with_name("javac"), "Bot.java"], cwd=folder, check=True)
    return Program(
        (str(tool), "-XX:-UsePerfData", "-Djava.io.tmpdir={scratch}", "Bot"), folder, (tool.parents[1],)
    )


def test_a_runtime_works_directly_and_behind_a_shell_wrapper(program, confined):
    wrapped = dataclasses.replace(program, argv=("/bin/sh", "-c", f"{shlex.join(program.argv)} && true"))
    assert output_of(confined, program) == "done"
    assert output_of(confined, wrapped) == "done"
