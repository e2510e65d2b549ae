"""The Python package on S3."""

import json

from rest_server import run_python
from s3_commands import clean_environment  # noqa: F401

THREADS_AND_FORKS = """
import json, os, sys
from concurrent.futures import ThreadPoolExecutor
import lochan, pyarrow as pa

path, storage = sys.argv[1], json.loads(sys.argv[2])
rows = pa.table({"p": [n % 5 for n in range(100)], "n": range(100)})
table = lochan.write(path, rows, format="delta", partition_by="p", storage=storage)

def read_often(_):
    for _ in range(3):
        assert table.scan().to_arrow().sort_by("n").equals(rows)
        assert len(table.scan(limit=1).to_arrow()) == 1

with ThreadPoolExecutor(4) as pool:
    list(pool.map(read_often, range(4)))
child = os.fork()
read_often(0)
if not child:
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
print(lochan.open(path, storage=storage).scan().count())
"""


def test_a_table_serves_threads_and_both_sides_of_a_fork(lochan, bucket):
    assert (
        run_python(lochan, "-c", THREADS_AND_FORKS, bucket.url("t"), json.dumps(bucket.properties))
        == "100\n"
    )
