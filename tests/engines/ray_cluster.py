"""A Ray of two workers that listens on 127.0.0.1 and talks to nothing else."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILT = Path(os.environ.get("LOCHAN", ROOT / "build" / "lochan")).resolve().parent / "python"
sys.path.insert(0, str(BUILT))

# Ray reads these when it is imported.
assert "ray" not in sys.modules
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    RAY_USAGE_STATS_ENABLED="0",
    # On any system: use the loopback address, and do not find the node's by a route to 8.8.8.8.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    # Ray Data would ask a Prometheus on port 9090 for figures to report.
    RAY_DATA_USAGE_DISABLED="1",
    RAY_DATA_USAGE_CLUSTER_METRICS_DISABLED="1",
    RAY_DATA_DISABLE_PROGRESS_BARS="1",
)


def is_ours(pid):
    """Whether this process started that one, directly or not."""
    while pid > 1 and pid != os.getpid():
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    return pid == os.getpid()


@pytest.fixture(scope="module")
def ray(request):
    import ray

    ray.cloudpickle.register_pickle_by_value(request.module)  # workers cannot import the tests
    home = Path(tempfile.mkdtemp(prefix="ray"))  # short, since it holds sockets
    # Without this file Ray asks the clouds' metadata servers where it runs, usage stats or not.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("PYTHONPATH", str(BUILT))
        try:
            ray.init(
                address="local",
                num_cpus=2,
                num_gpus=0,
                resources={"TPU": 0},  # one that was detected would be looked up there too
                object_store_memory=400 << 20,
                include_dashboard=False,
                _node_ip_address="127.0.0.1",
                _temp_dir=str(home),
            )
            yield ray
        finally:
            ray.shutdown()
            shutil.rmtree(home, ignore_errors=True)
