"""Notebooks and Python projects, made by the tools that people make them with."""

import subprocess

import nbformat
from uv import find_uv_bin

PLAY = """def play():
    import json, sys
    print("durak ready", flush=True)
    for line in sys.stdin:
        print(json.loads(line)["legal_moves"][0], flush=True)
"""
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9000\n"


def notebook(*cells, language="python", author=None):
    """With an `author`, it has been run, and that name is in its outputs and metadata."""
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# Mine\n!pip install absent")])
    book.metadata.kernelspec = {"name": language, "display_name": language, "language": language}
    for count, source in enumerate(cells, 1):
        book.cells.append(cell := nbformat.v4.new_code_cell(source))
        if author:
            cell.update(execution_count=count, metadata={"executionInfo": {"user": {"displayName": author}}})
            cell.outputs.append(nbformat.v4.new_output("stream", text=f"/home/{author}"))
    nbformat.validate(book)
    return nbformat.writes(book)


def uv(folder, *words):
    subprocess.run([find_uv_bin(), "--quiet", *words], cwd=folder, check=True)


def uv_project(parent, kind, code):
    """`code` defines `play`, and takes the place of the greeting that uv writes."""
    uv(parent, "init", kind, "--no-workspace", "--vcs", "none", "--no-pin-python", "my-bot")
    (main,) = (parent / "my-bot").rglob("*.py")
    main.with_name("talk.py").write_text(code)
    module = "talk" if main.name == "main.py" else "my_bot.talk"
    text = main.read_text().replace('print("Hello from my-bot!")', "play()")
    main.write_text(f"from {module} import play\n{text}")
    return parent / "my-bot"
