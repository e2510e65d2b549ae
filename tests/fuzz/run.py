"""Seeds each target and fuzzes it for a while. Exits with 1 if any fault is found."""

import argparse
import hashlib
import os
import re
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from seeds import Seeds

TARGETS = ["sql", "iceberg", "delta", "hudi", "hudi_log", "hive", "messages", "rest"]
TARGETS += ["parquet", "text", "avro", "roaring", "thrift"]
LIMITS = [
    "-max_len=131072",
    "-len_control=0",
    "-entropic=0",  # with this many edges, its bookkeeping takes half the time
    "-rss_limit_mb=2048",
    "-malloc_limit_mb=512",
    "-timeout=3600",  # the fuzzer finds hangs itself, by the processor's time
    "-report_slow_units=3600",
]


def seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write_seeds(build, target, folder):
    for seed in getattr(Seeds(build), target)():
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def fuzz(arguments, target):
    """Gives whether it found nothing."""
    build = arguments.build.resolve()
    corpus, log = build / "corpus" / target, build / f"{target}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    if not any(corpus.iterdir()):
        write_seeds(build, target, corpus)
    command = [
        build / "lochan_fuzzer",
        f"--target={target}",
        f"--seconds={arguments.seconds}",
        f"-seed={arguments.seed}",
        f"-artifact_prefix={build}/{target}-",
        "-print_final_stats=1",
        *LIMITS,
        corpus,
    ]
    start = seconds_of_children()
    with log.open("w") as out, tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        environment = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, "TMPDIR": scratch}
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stderr=out, env=environment)
    text = log.read_text(errors="replace")
    runs = re.findall(r"executed_units: (\d+)", text) or ["0"]
    edges = re.findall(r" cov: (\d+)", text) or ["0"]
    seconds = seconds_of_children() - start
    print(f"{target:9} {seconds:5.0f} s {runs[-1]:>9} runs {edges[-1]:>6} edges", flush=True)
    if status:
        fault = re.search(r".*(ERROR|runtime error)", text)
        print(text[fault.start() if fault else -4000 :], flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=" ".join(TARGETS))
    parser.add_argument("--build", type=Path, default=Path("build-fuzz/tests/fuzz"))
    parser.add_argument("--seconds", type=float, default=300, help="of the processor, per target")
    parser.add_argument("--seed", type=int, default=0, help="0 picks one at random")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        runs = [pool.submit(fuzz, arguments, target) for target in arguments.targets]
    return 0 if all(run.result() for run in runs) else 1


if __name__ == "__main__":
    sys.exit(main())
