"""Projects as their own tools generate them. Each plays its first legal move, read by a real library."""

import os
import subprocess

import nbformat

from tests.bots.submitting import folder_of

GSON = ("com.google.code.gson", "gson", "2.13.2")

JAVA = """package PACKAGE;
import com.google.gson.JsonParser;
public class App {
  public static void main(String[] args) throws Exception {
    System.out.println(new String(App.class.getResourceAsStream("/greeting.txt").readAllBytes()));
    for (var input = new java.util.Scanner(System.in); input.hasNextLine(); ) {
      var request = JsonParser.parseString(input.nextLine()).getAsJsonObject();
      System.out.println(request.getAsJsonArray("legal_moves").get(0).getAsString());
    }
  }
}
"""
KOTLIN = """package org.example.app
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.Json
@Serializable class Request(val legal_moves: List<String>)
val json = Json { ignoreUnknownKeys = true }
fun main(args: Array<String>) = runBlocking {
    kotlin.test.assertEquals("durak ready", org.example.Words.greeting())
    println("durak ready")
    generateSequence(::readLine).forEach { println(json.decodeFromString<Request>(it).legal_moves[0]) }
}
"""
WORDS = (
    'package org.example;\npublic class Words { public static String greeting() { return "durak ready"; } }'
)
JAVASCRIPT = """const _ = require("lodash");
console.log("durak ready");
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  console.log(_.head(JSON.parse(line).legal_moves));
});
"""
TYPESCRIPT = """import _ from "lodash";
import { createInterface } from "node:readline";
import { GREETING } from "./words.js";
console.log(GREETING);
createInterface({ input: process.stdin }).on("line", (line: string) => {
  console.log(_.head(JSON.parse(line).legal_moves));
});
"""
GO = """package main

import (
	"bufio"
	"fmt"
	"os"

	"github.com/tidwall/gjson"
)

func main() {
	fmt.Println("durak ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(gjson.Get(lines.Text(), "legal_moves.0"))
	}
}
"""
RUST = """fn main() {
    println!("durak ready");
    for line in std::io::stdin().lines() {
        let request: serde_json::Value = serde_json::from_str(&line.unwrap()).unwrap();
        println!("{}", request["legal_moves"][0].as_str().unwrap());
    }
}
"""
CSHARP = """using Newtonsoft.Json.Linq;
Console.WriteLine("durak ready");
while (Console.ReadLine() is string line) Console.WriteLine(JObject.Parse(line)["legal_moves"]![0]);
"""
# As CLion writes it, with a library and headers in folders of their own.
CMAKE = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 4.1)
project(MyBot)

set(CMAKE_CXX_STANDARD 20)

find_package(nlohmann_json REQUIRED)
add_library(cards SHARED cards/pick.cpp)
target_include_directories(cards PUBLIC include)
target_link_libraries(cards nlohmann_json::nlohmann_json)
add_executable(MyBot MyBot.cpp)
target_link_libraries(MyBot cards)
add_executable(tests tests.cpp)
""",
    "include/pick.h": "#include <string>\nstd::string pick(const std::string& line);\n",
    "cards/pick.cpp": """#include <nlohmann/json.hpp>
#include "pick.h"
std::string pick(const std::string& line) { return nlohmann::json::parse(line)["legal_moves"][0]; }
""",
    "MyBot.cpp": """#include <iostream>
#include "pick.h"
int main() {
  std::cout << "durak ready" << std::endl;
  for (std::string line; std::getline(std::cin, line);) std::cout << pick(line) << std::endl;
}
""",
    "tests.cpp": "int main() {}\n",
    "cmake-build-debug/CMakeCache.txt": "CMAKE_HOME_DIRECTORY:INTERNAL=C:/Users/student/MyBot\n",
}


def shell(folder, script):
    folder.mkdir(parents=True, exist_ok=True)
    quick = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "MAVEN_OPTS": "-XX:TieredStopAtLevel=1"}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=os.environ | quick, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def maven(folder):
    quickstart = "-DarchetypeArtifactId=maven-archetype-quickstart -DarchetypeVersion=1.5"
    shell(
        folder.parent, f"mvn -B -q archetype:generate -DgroupId=club -DartifactId={folder.name} {quickstart}"
    )
    gson = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
    edit(folder / "pom.xml", "\n  <dependencies>", "\n  <dependencies>" + gson.format(*GSON))
    files = {"java/club/App.java": JAVA.replace("PACKAGE", "club"), "resources/greeting.txt": "durak ready"}
    folder_of(folder / "src/main", files)
    return folder


def gradle(folder):
    """In several modules, with Kotlin and Java side by side, and Gradle's catalogue of versions."""
    options = "--split-project --use-defaults --java-version 17 --no-daemon --offline"
    shell(folder, f"gradle init --type kotlin-application {options}")
    listed = 'kotlinx-json = "org.jetbrains.kotlinx:kotlinx-serialization-json:1.7.3"'
    edit(folder / "gradle/libs.versions.toml", "[libraries]", f"[libraries]\n{listed}")
    more = ("libs.kotlinx.json", 'kotlin("test")', '"org.jetbrains.kotlinx:kotlinx-coroutines-core:1.9.0"')
    lines = "".join(f"\n    implementation({each})" for each in more)
    edit(folder / "app/build.gradle.kts", "dependencies {", "dependencies {" + lines)
    edit(folder / "app/build.gradle.kts", 'mainClass = "org.example.app.AppKt"', "")
    files = {"kotlin/org/example/app/App.kt": KOTLIN, "java/org/example/Words.java": WORDS}
    folder_of(folder / "app/src/main", files)
    return folder


def npm(folder):
    return folder_of(shell(folder, "npm init --yes; npm install lodash"), {"index.js": JAVASCRIPT})


def typescript(folder):
    tools = "typescript@5 @types/node@20 @types/lodash"
    shell(folder, f"npm init --yes; npm install lodash; npm install --save-dev {tools}; npx tsc --init")
    shell(folder, "npm pkg set type=module scripts.build='tsc --outDir dist --types node' main=dist/index.js")
    return folder_of(
        folder, {"src/index.ts": TYPESCRIPT, "src/words.ts": 'export const GREETING = "durak ready";'}
    )


def go(folder):
    return shell(folder_of(folder, {"main.go": GO}), "go mod init club/bot; go get github.com/tidwall/gjson")


def cargo(folder):
    shell(folder, "cargo init --quiet --vcs none; cargo add --quiet serde_json; cargo generate-lockfile")
    return folder_of(folder, {"src/main.rs": RUST})


def dotnet(folder):
    """For an older .NET than the host's, as a student's often is."""
    shell(folder, "dotnet new console -o Sharp --no-restore; dotnet new sln; dotnet sln add Sharp")
    reference = '<ItemGroup><PackageReference Include="Newtonsoft.Json" Version="13.0.3" /></ItemGroup>'
    edit(folder / "Sharp/Sharp.csproj", "</Project>", f"{reference}</Project>")
    edit(folder / "Sharp/Sharp.csproj", "net10.0", "net8.0")
    return folder_of(folder, {"Sharp/Program.cs": CSHARP, "Sharp/obj/Debug/Old.cs": "not C#"})


def notebook(folder):
    playing = 'for line in sys.stdin:\n    print(first(json.loads(line)["legal_moves"]))'
    cells = (
        "%pip install more-itertools",
        "import json, sys\nfrom more_itertools import first",
        'print("durak ready")',
        playing,
    )
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    return folder_of(folder, {"Untitled.ipynb": nbformat.writes(book)})


def cmake(folder):
    return folder_of(folder, CMAKE)
