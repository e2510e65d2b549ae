"""The jars that Spark needs, fetched once from Maven into build/jars."""

import subprocess
from pathlib import Path

JARS = Path(__file__).resolve().parents[2] / "build" / "jars"
ICEBERG_AND_DELTA = [
    "org.apache.iceberg:iceberg-spark-runtime-4.0_2.13:1.12.0",
    "io.delta:delta-spark_2.13:4.0.1",
    "io.delta:delta-storage:4.0.1",
    "org.xerial:sqlite-jdbc:3.54.1.0",
]
HUDI_BUNDLE = "org.apache.hudi:hudi-spark4.0-bundle_2.13:1.2.1"


def fetch_jar(artifact):
    _, name, version = artifact.split(":")
    jar = JARS / f"{name}-{version}.jar"
    if not jar.exists():
        JARS.mkdir(parents=True, exist_ok=True)
        options = [f"-Dartifact={artifact}", f"-DoutputDirectory={JARS}"]
        subprocess.run(["mvn", "-q", "-B", "dependency:copy", *options], cwd=JARS, check=True)
    return str(jar)
