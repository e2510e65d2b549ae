"""Settings, credentials, addressing, TLS and redirects."""

import base64
import json
import os
import re
import ssl
import subprocess
from dataclasses import replace

import pytest
from lochan_command import Lochan
from minio_server import KEY_ID, SECRET, free_port
from proxy import STALL, Proxy, Reply
from s3_commands import clean_environment, on_bucket  # noqa: F401

KEYS = ["--set", f"s3.access-key-id={KEY_ID}", "--set", f"s3.secret-access-key={SECRET}"]


@pytest.fixture
def query(bucket):
    bucket.write("a b/+.csv", b"n\n7\n")
    return f"SELECT n FROM '{bucket.url('a b/+.csv')}'"


def command(tmp_path, **settings):
    pairs = [f"s3.{key.replace('_', '-')}={value}" for key, value in settings.items()]
    return Lochan(tmp_path, *(word for pair in pairs for word in ("--set", pair)))


def signed(tmp_path, endpoint, **settings):
    keys = {"access_key_id": KEY_ID, "secret_access_key": SECRET}
    return command(tmp_path, endpoint=endpoint, **{**keys, **settings})


def test_properties_beat_the_environment_which_beats_the_files(
    tmp_path, bucket, query, monkeypatch
):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws" / "config").write_text(
        f"[default]\nendpoint_url = {bucket.endpoint}\n"
        f"[profile work]\nendpoint_url={bucket.endpoint}/"
    )
    (tmp_path / ".aws" / "credentials").write_text(
        "[default]\naws_access_key_id=nobody\naws_secret_access_key=x\naws_session_token=old\n"
        f"# a comment\r\n[ work ]\r\nAWS_ACCESS_KEY_ID = {KEY_ID}\r\n"
        f"aws_secret_access_key = {SECRET}\r\n"
    )
    lochan = command(tmp_path, endpoint=bucket.endpoint)
    assert "403" in lochan.error(query)
    assert command(tmp_path, endpoint=bucket.endpoint, profile_name="work").value(query) == 7
    monkeypatch.setenv("AWS_PROFILE", "play")
    assert "profile 'play'" in lochan.error(query)
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert lochan.value(query) == 7

    monkeypatch.delenv("AWS_PROFILE")
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    assert "AWS_SECRET_ACCESS_KEY" in lochan.error(query)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    assert command(tmp_path).value(query) == 7

    monkeypatch.setenv("AWS_SESSION_TOKEN", "stale")
    assert "403" in lochan.error(query)
    assert Lochan(tmp_path, *KEYS).value(query) == 7


def test_temporary_credentials(tmp_path, minio, bucket):
    """They allow one folder alone, as those that a catalog vends do."""
    objects = {
        "Effect": "Allow",
        "Action": ["s3:*"],
        "Resource": [f"arn:aws:s3:::{bucket.name}/t/*"],
    }
    listing = {
        "Effect": "Allow",
        "Action": ["s3:ListBucket"],
        "Resource": [f"arn:aws:s3:::{bucket.name}"],
        "Condition": {"StringLike": {"s3:prefix": ["t/*"]}},
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [objects, listing]})
    form = ["Action=AssumeRole", "Version=2011-06-15", f"Policy={policy}"]
    answer = subprocess.check_output(
        [
            "curl",
            "-sf",
            "--aws-sigv4",
            "aws:amz:us-east-1:sts",
            "-u",
            f"{KEY_ID}:{SECRET}",
            f"{minio.url}/",
        ]
        + [word for field in form for word in ("--data-urlencode", field)],
        text=True,
    )
    key_id, secret, token = (
        re.search(f"<{name}>(.*?)<", answer)[1]
        for name in ("AccessKeyId", "SecretAccessKey", "SessionToken")
    )
    keys = {"endpoint": minio.url, "access_key_id": key_id, "secret_access_key": secret}
    lochan, table = command(tmp_path, **keys, session_token=token), f"'{bucket.url('t')}'"
    assert (
        lochan.value(f"CREATE TABLE {table} USING delta AS SELECT 7 AS n; SELECT * FROM {table}")
        == 7
    )
    assert "403" in lochan.error(f"SELECT * FROM '{bucket.url('other')}'")
    assert "403" in command(tmp_path, **keys).error(f"SELECT * FROM {table}")


@pytest.mark.parametrize("by_host", [False, True])
def test_both_addressing_styles(tmp_path, minio, bucket, by_host):
    """The proxy stands in for a name server: every host leads to MinIO."""
    with Proxy(minio.url) as proxy:
        lochan = signed(
            tmp_path, "http://store.test", proxy_uri=proxy.url, force_virtual_addressing=by_host
        )
        table = f"'{bucket.url('t')}'"
        assert lochan.value(f"CREATE TABLE {table} AS SELECT 7 AS n; SELECT * FROM {table}") == 7
    host = f"{bucket.name}.store.test" if by_host else "store.test"
    assert {request.headers["Host"] for request in proxy.requests} == {host}
    assert {request.path.startswith(f"/{bucket.name}") for request in proxy.requests} == {
        not by_host
    }


def certificate(folder, address):
    key, public = folder / f"{address}.key", folder / f"{address}.pem"
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
        ]
        + [
            "-subj",
            "/CN=test",
            "-addext",
            f"subjectAltName={address}",
            "-keyout",
            key,
            "-out",
            public,
        ],
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(public, key)
    return context, str(public)


def test_certificates_are_verified(tmp_path, minio, query, monkeypatch):
    context, authority = certificate(tmp_path, "IP:127.0.0.1")
    with Proxy(minio.url, tls=context) as proxy:
        assert "certificate" in signed(tmp_path, proxy.url).error(query)
        assert not proxy.requests
        monkeypatch.setenv("AWS_CA_BUNDLE", authority)
        assert signed(tmp_path, proxy.url).value(query) == 7

    context, authority = certificate(tmp_path, "DNS:other.test")
    monkeypatch.setenv("AWS_CA_BUNDLE", authority)
    with Proxy(minio.url, tls=context) as proxy:
        assert "certificate" in signed(tmp_path, proxy.url).error(query)
        assert not proxy.requests


@pytest.mark.parametrize("status", [301, 302, 307])
def test_nothing_goes_to_the_host_of_a_redirect(tmp_path, minio, query, status):
    with Proxy(minio.url) as elsewhere:
        headers = {"Location": elsewhere.url, "x-amz-bucket-region": "eu-west-2"}
        with Proxy(minio.url, lambda _: Reply(status, headers=headers)) as proxy:
            assert "Redirects are not followed" in signed(tmp_path, proxy.url).error(query)
    assert not elsewhere.requests


def test_the_region_that_the_store_names_is_taken(tmp_path, minio, query):
    def only_london(request):
        if "/eu-west-2/" not in request.headers["Authorization"]:
            return Reply(
                400,
                b"<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-2</Region></Error>",
            )

    with Proxy(minio.url, only_london) as proxy:
        assert signed(tmp_path, proxy.url).value(query) == 7
    assert [request.status for request in proxy.requests].count(0) == 1


def test_no_secret_is_shown_or_stored(tmp_path, minio, bucket, query):
    token = "token-" + base64.b64encode(os.urandom(600)).decode()
    echo = Reply(403, f"<Error><Code>No</Code><Message>{SECRET} {token}</Message></Error>".encode())
    nowhere = f"127.0.0.1:{free_port()}"
    with Proxy(minio.url, lambda _: echo) as proxy:
        messages = [
            signed(tmp_path, proxy.url, session_token=token).error(query),
            signed(tmp_path, minio.url, session_token=token).error(query),
            signed(tmp_path, minio.url, session_token=f"{token}\nx").error(query),
            signed(tmp_path, minio.url, secret_access_key=SECRET + "x").error(query),
            signed(tmp_path, f"http://user:{SECRET}@{nowhere}").error(query),
            signed(tmp_path, minio.url, proxy_uri=f"http://user:{token[:6]}x@{nowhere}").error(
                query
            ),
        ]
    assert "SignatureDoesNotMatch" in messages[3]
    assert not [text for text in messages if SECRET in text or token[:6] in text]

    for using in ("iceberg", "delta"):
        on_bucket(bucket, tmp_path).sql(f"CREATE TABLE {using} USING {using} AS SELECT 1 AS n")
    stored = [bucket.read(key) for key in bucket.keys("")] + [
        (tmp_path / "catalog.db").read_bytes()
    ]
    assert not [content for content in stored if SECRET.encode() in content]


def test_errors_say_what_to_do(tmp_path, minio, bucket, query):
    assert "No credentials were found" in command(tmp_path, endpoint=minio.url).error(query)
    lochan = signed(tmp_path, minio.url)
    missing = replace(bucket, name="no-such-bucket")
    assert "Create the bucket" in lochan.error(f"SELECT * FROM '{missing.url('t')}'")
    assert "no such file" in lochan.error(f"SELECT * FROM '{bucket.url('t.parquet')}'")
    message = lochan.run("load", "s3://me:hush@bucket/t", "-", input="n\n1\n", status=1).stderr
    assert "s3://bucket/key" in message and "hush" not in message
    assert "type=hadoop" in Lochan(bucket.url(), *bucket.options).error("SHOW TABLES", status=2)
    assert "seconds" in signed(tmp_path, minio.url, connect_timeout="soon").error(query)
    assert "not supported" in signed(tmp_path, minio.url, role_arn="arn:x").error(query)
    nowhere = f"127.0.0.1:{free_port()}"
    assert f"no answer from {nowhere}" in signed(tmp_path, f"http://{nowhere}").error(query)
    for page in (b"<html>hello</html>", b"hello", b"", b"<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>"):
        with Proxy(minio.url, lambda _, page=page: Reply(200, page)) as proxy:
            assert "check the endpoint" in signed(tmp_path, proxy.url).error(query)


def test_a_silent_store_times_out_and_is_asked_again(tmp_path, minio, query):
    faults = [STALL]
    with Proxy(minio.url, lambda _: faults.pop() if faults else None) as proxy:
        assert signed(tmp_path, proxy.url, request_timeout=0.5).value(query) == 7
    assert proxy.requests[0].path == proxy.requests[1].path
