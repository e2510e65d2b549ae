"""Installs the package in each way that users do, into new virtual environments outside the
checkout. Each build compiles the library, so ccache is used if it is there."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow
import pytest

ROOT = Path(__file__).resolve().parents[2]


def run(*command, cwd, status=0, **variables):
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_PRELOAD")}
    if shutil.which("ccache"):
        # pip builds in a new folder under TMPDIR each time.
        environment |= {f"CMAKE_{lang}_COMPILER_LAUNCHER": "ccache" for lang in ("C", "CXX")}
        environment |= {"CCACHE_BASEDIR": str(cwd), "CCACHE_NOHASHDIR": "1"}
    environment |= {"TMPDIR": str(cwd), "SKBUILD_BUILD_DIR": "build-wheel", **variables}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as it is now, committed in a repository of its own."""
    copy = tmp_path_factory.mktemp("repository") / "lochan"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, copy / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        run("git", *step, cwd=copy)
    return copy


def build(kind, repository, folder, **options):
    command = [sys.executable, "-m", "build", f"--{kind}", "--outdir", folder, repository]
    return run(*command, cwd=repository.parent, **options)


def wheel(repository, folder):
    build("wheel", repository, folder)
    (built,) = folder.glob("lochan-*-cp310-abi3-*.whl")
    names = zipfile.ZipFile(built).namelist()
    assert {"lochan/py.typed", "lochan/_native.abi3.so", "lochan/_native.pyi"} <= set(names)
    assert not [name for name in names if name.endswith((".h", ".a", ".c"))]
    return built


def sdist(repository, folder):
    build("sdist", repository, folder)
    (built,) = folder.glob("lochan-*.tar.gz")
    return built


def git_url(repository, folder):
    return f"git+file://{repository}"


@pytest.mark.parametrize("source", [wheel, sdist, git_url])
def test_install_and_run_the_story(repository, tmp_path, source):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    programs = tmp_path / "venv" / "bin"
    wanted = [source(repository, tmp_path), f"pyarrow=={pyarrow.__version__}"]
    run(programs / "pip", "install", *wanted, cwd=tmp_path)

    story = (ROOT / "tests/python/kiosko_story.py").read_text()
    (tmp_path / "story.py").write_text(story.replace("from pyiceberg", "from lochan"))
    arguments = [tmp_path / "warehouse", ROOT / "bench/kiosko_week.csv", 10]
    printed = run(programs / "python", "story.py", *arguments, cwd=tmp_path)
    assert "S01: 160 rows, revenue 383.00, 1 files" in printed
    assert "partitions: 23" in printed

    query = "SELECT count(*) AS orders FROM kiosko.orders"
    assert (
        run(programs / "lochan", "sql", "--format", "csv", query, cwd=tmp_path) == "orders\n440\n"
    )


def test_a_missing_library_is_named_with_its_command(repository, tmp_path):
    search = run("pkg-config", "--variable", "pc_path", "pkg-config", cwd=tmp_path)
    others = tmp_path / "pkgconfig"
    others.mkdir()
    for folder in search.strip().split(":"):
        for module in Path(folder).glob("*.pc"):
            if module.stem != "libdeflate":
                shutil.copy(module, others)
    hidden = {"PKG_CONFIG_LIBDIR": str(others), "PKG_CONFIG_PATH": ""}
    hidden["SKBUILD_BUILD_DIR"] = str(tmp_path / "build")
    printed = build("wheel", repository, tmp_path, status=1, **hidden)
    assert "sudo apt-get install libdeflate-dev\n" in printed
