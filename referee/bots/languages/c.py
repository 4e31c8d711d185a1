"""C and C++: a CMake project, or loose files. They have no registry."""

import re
from pathlib import Path

from referee.bots.languages.description import (
    BOT,
    MAX_MODULES,
    HostPart,
    Language,
    Plan,
    Recipe,
    Tool,
    Workshop,
    as_arguments,
    loose_sources,
    read_build_file,
)
from referee.bots.languages.make import MAKE

CC, CXX, CMAKE = Tool("cc"), Tool("c++"), Tool("cmake")

_CPP = (".cc", ".cpp", ".cxx")
_LISTS = "CMakeLists.txt"
_BUILD = "cmake-build"
_CONFIGURE = "-DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON"
_LEAST_VERSION = re.compile(
    r"(?i)(cmake_minimum_required\s{0,9}\(\s{0,9}VERSION\s{1,9})(\d{1,3})\.(\d{1,3})[\d.]*"
)
_INTERMEDIATES = ("*.o", "*CMakeFiles", "*CMakeCache.txt", "*cmake_install.cmake", f"{_BUILD}/*Makefile")
_OWN_COPY = "A build has no network. Copy that library's source into the bot's folder, and build it there."
_FOR_TESTS = "If only tests need it, put it and them between if(BUILD_TESTING) and endif()."


def _with_cmake(folder: Path, workshop: Workshop) -> Plan:
    ours = tuple(map(int, re.findall(r"\d+", workshop.version(CMAKE))[:2]))
    notes = []
    for path in sorted(filter(Path.is_file, folder.rglob(_LISTS)))[:MAX_MODULES]:
        text = read_build_file(folder, name := path.relative_to(folder).as_posix())
        # An IDE asks for the CMake that it came with, whatever the project uses.
        if (asked := _LEAST_VERSION.search(text)) and (int(asked[2]), int(asked[3])) > ours:
            workshop.write({f"{BOT}/{name}": text.replace(asked[0], asked[1] + ".".join(map(str, ours)), 1)})
            notes = [f"{_LISTS} asks for CMake {asked[2]}.{asked[3]}, and gets this host's, which is older."]
    script = f"cmake --log-level=WARNING -S . -B {_BUILD} {_CONFIGURE} && cmake --build {_BUILD} -- -s"
    compiler = CXX if loose_sources(folder, _CPP, anywhere=True) else CC
    return Plan(("sh", "-c", script), (CMAKE, compiler, MAKE), tuple(notes))


def _sources(folder: Path) -> list[str]:
    return loose_sources(folder, (".c", *_CPP))


def _loose(folder: Path, workshop: Workshop) -> Plan:
    files = as_arguments(_sources(folder))
    compiler, *options = ("c++", "-std=gnu++20") if any(name.endswith(_CPP) for name in files) else ("cc",)
    options += ["-Iinclude"] if (folder / "include").is_dir() else []
    command = (compiler, *options, "-O2", "-o", "bot", *files, "-lm", "-pthread")
    return Plan(command, (CC if compiler == CC.name else CXX,))


def _leftovers(folder: Path) -> list[str]:
    """CMake's own Makefile names its author's folders."""
    built = (cache.parent for cache in folder.glob("*/CMakeCache.txt"))
    names = [each.name for each in built if not (each / _LISTS).exists()]
    in_place = ("CMakeCache.txt", "CMakeFiles", "Makefile", "cmake_install.cmake")
    return [*names, *(in_place if (folder / "CMakeCache.txt").exists() else ())]


LANGUAGE = Language(
    compilers={"C": CC, "C++": CXX, "CMake": CMAKE},
    suffixes=(".c", *_CPP),
    recipes=(
        Recipe(_with_cmake, (_LISTS,), "cmake", "cmake", may_give_way=True),
        Recipe(_loose, loose=_sources),
    ),
    lone_name=lambda file: "bot.c" if file.suffix.lower() == ".c" else "bot.cpp",
    advice={
        r"(?i)FetchContent|ExternalProject|-populate\b": f"It fetches a library. {_OWN_COPY} {_FOR_TESTS}",
        r"Could NOT find|Could not find a package configuration": f"This host lacks a library. {_OWN_COPY}",
        r"(?i)\b(windows|conio)\.h": "It uses a header that only Windows has, and this host is not Windows.",
    },
    host_parts=(
        HostPart("'stdio.h' file not found", "clang", "wasi-libc", "lib/wasm32-wasi*"),
        HostPart('"wasm-ld', "clang", "lld", "bin/wasm-ld*"),
        HostPart("rt.builtins-wasm32", "clang", "libclang-rt-dev-wasm32", "lib/llvm-*/lib/clang/*/lib/wasi*"),
        HostPart("error: nlohmann/json.hpp", "c++", "nlohmann-json3-dev", "include/nlohmann/json.hpp"),
    ),
    leftovers=_leftovers,
    intermediates=lambda folder: _INTERMEDIATES,
)
