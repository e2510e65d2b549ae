"""A MinIO server on 127.0.0.1, with a new bucket for each test. LOCHAN_MINIO names the program."""

import hashlib
import hmac
import os
import socket
import subprocess
import time
import urllib.request
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from pyarrow import fs

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("LOCHAN_MINIO", ROOT / "build" / "minio" / "bin" / "minio")
KEY_ID, SECRET, REGION = "lochan-tests", "never/show+this-secret", "us-east-1"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@dataclass(frozen=True)
class Bucket:
    """A bucket, and the way to it for each client."""

    name: str
    endpoint: str

    def url(self, key=""):
        return f"s3://{self.name}/{key}".rstrip("/")

    def through(self, proxy):
        return replace(self, endpoint=proxy.url)

    @property
    def properties(self):
        """For Lochan and PyIceberg."""
        return {
            "s3.endpoint": self.endpoint,
            "s3.access-key-id": KEY_ID,
            "s3.secret-access-key": SECRET,
            "s3.region": REGION,
        }

    @property
    def options(self):
        """For the command."""
        return [word for pair in self.properties.items() for word in ("--set", "=".join(pair))]

    @property
    def storage_options(self):
        """For deltalake and hudi."""
        return {
            "aws_endpoint": self.endpoint,
            "aws_access_key_id": KEY_ID,
            "aws_secret_access_key": SECRET,
            "aws_region": REGION,
            "aws_allow_http": "true",
        }

    @property
    def filesystem(self):
        return fs.S3FileSystem(
            endpoint_override=self.endpoint,
            access_key=KEY_ID,
            secret_key=SECRET,
            region=REGION,
            allow_bucket_creation=True,
        )

    def keys(self, folder=""):
        selector = fs.FileSelector(f"{self.name}/{folder}", recursive=True, allow_not_found=True)
        files = self.filesystem.get_file_info(selector)
        return sorted(file.path.removeprefix(f"{self.name}/") for file in files if file.is_file)

    def read(self, key):
        with self.filesystem.open_input_file(f"{self.name}/{key}") as file:
            return file.read()

    def write(self, key, content):
        with self.filesystem.open_output_stream(f"{self.name}/{key}", compression=None) as file:
            file.write(content)

    @staticmethod
    def sign(request):
        """Signs a proxy's request again, after a rule has changed it."""
        path, _, query = request.path.partition("?")
        headers = {name.lower(): value for name, value in request.headers.items()}
        names = sorted(name for name in headers if name == "host" or name.startswith("x-amz-"))
        lines = [f"{name}:{headers[name]}" for name in names]
        payload = headers["x-amz-content-sha256"]
        canonical = "\n".join([request.method, path, query, *lines, "", ";".join(names), payload])
        scope = f"{headers['x-amz-date'][:8]}/{REGION}/s3/aws4_request"
        digest = hashlib.sha256(canonical.encode()).hexdigest()
        key = f"AWS4{SECRET}".encode()
        for text in [
            *scope.split("/"),
            f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
        ]:
            key = hmac.digest(key, text.encode(), "sha256")
        request.headers.replace_header(
            "Authorization",
            f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}, "
            f"SignedHeaders={';'.join(names)}, Signature={key.hex()}",
        )


class Minio:
    """Runs inside a `with` block, keeping its files in `folder`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.url = f"http://127.0.0.1:{free_port()}"

    def __enter__(self):
        (self.folder / "data").mkdir(parents=True)
        settings = {
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": KEY_ID,
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_DOMAIN": "store.test",
            "MINIO_DRIVE_SYNC": "off",
            "MINIO_API_ODIRECT": "off",
            "MINIO_SCANNER_SPEED": "slowest",
            "MINIO_CI_CD": "on",
        }
        address = self.url.removeprefix("http://")
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [PROGRAM, "server", "--quiet", "--address", address, self.folder / "data"],
                env=settings,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + 120
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError(f"MinIO did not start: {(self.folder / 'log').read_text()}")
            time.sleep(0.05)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def is_ready(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            opener.open(f"{self.url}/minio/health/cluster", timeout=5).close()
        except OSError:
            return False
        return True

    def new_bucket(self):
        bucket = Bucket(f"b{uuid.uuid4().hex[:12]}", self.url)
        bucket.filesystem.create_dir(bucket.name)
        return bucket


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio):
    return minio.new_bucket()
