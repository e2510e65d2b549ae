"""What `make install` gives a program outside the checkout, and the rule on layers."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import COMMAND, ROOT

BUILD = Path(COMMAND).parent
# A program must be built with the sanitizers that the library has.
SANITIZERS = re.search("LOCHAN_SANITIZE:STRING=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
FLAGS = ["-Wall", "-Wextra", "-Werror", *([f"-fsanitize={SANITIZERS}"] if SANITIZERS else [])]
PROGRAM = re.search("```c\n(.*?)```", (ROOT / "docs" / "c.md").read_text(), re.DOTALL)[1]
PRINTS = "id,city\n1,Oban\n3,Oban\n"


def run(*command, cwd=None, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return subprocess.check_output(list(map(str, command)), cwd=cwd, env=environment, text=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("liblochan.so")).parent


@pytest.mark.parametrize("static", [False, True])
def test_the_manuals_program_builds_with_pkg_config(libraries, tmp_path, static):
    (tmp_path / "main.c").write_text(PROGRAM)
    query = ["pkg-config", "--cflags", "--libs", "lochan", *(["--static"] if static else [])]
    flags = run(*query, PKG_CONFIG_PATH=libraries / "pkgconfig")
    flags = flags.replace("-llochan", "-l:liblochan.a") if static else flags
    run("cc", "-std=c99", "-pedantic", *FLAGS, "main.c", *flags.split(), cwd=tmp_path)
    assert run("./a.out", cwd=tmp_path, LD_LIBRARY_PATH="" if static else libraries) == PRINTS


def test_cmake_finds_both_libraries_for_c_and_cpp(prefix, tmp_path):
    (tmp_path / "main.c").write_text(PROGRAM)
    (tmp_path / "main.cpp").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(outside C CXX)\n"
        "find_package(lochan 0.1 REQUIRED COMPONENTS static)\n"
        "add_executable(shared main.cpp)\ntarget_link_libraries(shared lochan::lochan)\n"
        "add_executable(static main.c)\ntarget_link_libraries(static lochan::static)\n"
    )
    flags = {"CFLAGS": " ".join(FLAGS), "CXXFLAGS": " ".join(FLAGS)}
    run("cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", ".", cwd=tmp_path, **flags)
    run("cmake", "--build", tmp_path)
    for name in ("shared", "static"):
        (tmp_path / f"in-{name}").mkdir()
        assert run(tmp_path / name, cwd=tmp_path / f"in-{name}") == PRINTS


def test_exactly_the_declared_functions_are_exported(prefix, libraries):
    symbols = run("nm", "-D", "--defined-only", "-j", libraries / "liblochan.so").split()
    headers = "".join(path.read_text() for path in (prefix / "include" / "lochan").iterdir())
    declared = re.findall(r"^LOCHAN_API[^(]*\b(lochan_\w+)\(", headers, re.MULTILINE)
    assert sorted(symbols) == sorted(declared)
    assert run(prefix / "bin" / "lochan", "--version").startswith("lochan ")


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("src/engine/a.c", "table/b.h", True),
        ("src/table/a.c", "engine/b.h", False),
        ("src/table/a.c", "catalog/b.h", False),
        ("src/format/one/a.c", "format/two/b.h", False),
        ("src/engine/a.c", "format/one/b.h", False),
        ("src/api/a.c", "format/one/b.h", True),
        ("cli/a.c", "base/b.h", False),
    ],
)
def test_the_layer_check(tmp_path, source, header, allowed):
    for path, text in ((source, f'#include "{header}"\n'), (f"src/{header}", "")):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    check = [sys.executable, ROOT / "scripts" / "check_layers.py", tmp_path]
    done = subprocess.run(check, capture_output=True, text=True)
    assert (done.returncode, done.stdout[: len(source)]) == ((0, "") if allowed else (1, source))
