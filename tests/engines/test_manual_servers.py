"""The pages of the manual whose examples need a server. Their Python runs after their commands."""

import pytest
from manual import blocks, run_page
from minio_server import KEY_ID, SECRET, Bucket
from proxy import Proxy
from rest_server import rest_server, rest_url, run_python  # noqa: F401
from s3_commands import clean_environment  # noqa: F401
from test_rest_access import SECRET as CLIENT_SECRET
from test_rest_access import Gate


@pytest.fixture
def run_examples(lochan, tmp_path, monkeypatch):
    """Gives what the Python printed."""

    def run(page, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)
        run_page(page, tmp_path)
        return run_python(lochan, "-c", "".join(blocks(page, "python")))

    return run


def test_storage(run_examples, minio):
    shop = Bucket("shop", minio.url)
    shop.filesystem.create_dir(shop.name)
    keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    assert run_examples("docs/storage.md", AWS_ENDPOINT_URL=minio.url, **keys) == "40\n"
    assert shop.keys("lake/default/sales") and shop.keys("mart/default/sales")


def test_catalogs(run_examples, rest_url):  # noqa: F811
    client = {"CLIENT_ID": "ann", "CLIENT_SECRET": CLIENT_SECRET}
    with Proxy(rest_url, Gate()) as front:
        printed = run_examples(
            "docs/catalogs.md", CATALOG_URI=front.url, CATALOG_TOKEN="fixed-bearer-token", **client
        )
    assert printed == "40\n40\n"
    assert front.rule.forms and not front.rule.refused
