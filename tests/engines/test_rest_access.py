"""What Iceberg's servlet lacks, from a front before it: prefixes, pages, tokens, storage keys."""

import base64
import hashlib
import hmac
import json
import os
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from xml.etree import ElementTree

import pytest
from minio_server import KEY_ID, REGION, bucket, minio  # noqa: F401
from minio_server import SECRET as ROOT_SECRET
from proxy import Proxy, Reply
from rest_server import at, is_commit, pyiceberg_at, rest_server, rest_url, run_python  # noqa: F401
from sql_script import check

SECRET = "s3cret/+ of the:client"
WORK = "CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES (2); SELECT sum(n) FROM t"


def answer(content, status=200):
    return Reply(status, json.dumps(content).encode())


def refusal(status, message):
    return answer({"error": {"message": message, "type": "Refused", "code": status}}, status)


def query_of(request):
    return dict(parse_qsl(urlsplit(request.path).query, keep_blank_values=True))


def ask(url, request):
    """The server's status and answer."""
    sent = urllib.request.Request(url + request.path, request.body or None, method=request.method)
    try:
        with urllib.request.urlopen(sent) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


@pytest.fixture
def front(rest_url):  # noqa: F811
    with Proxy(rest_url) as running:
        yield running


def test_settings_prefix_separator_and_pages(lochan, front, rest_url):  # noqa: F811
    def rule(request):
        if request.path.startswith("/v1/config"):
            assert query_of(request) == {"warehouse": str(lochan.warehouse)}
            defaults = {"header.x-one": "default", "header.x-two": "default", "prefix": "wrong"}
            overrides = {"header.x-three": "override", "prefix": "main%7Clake/7"}
            return answer({"defaults": defaults, "overrides": overrides})
        assert request.path.startswith("/v1/main%7Clake/7/")
        request.path = request.path.replace("/main%7Clake/7", "")
        if "pageToken" not in query_of(request):
            return None
        start = int(query_of(request)["pageToken"].removeprefix("a+&/") or 0)
        request.path = request.path.replace("pageToken", "ignored").replace("%1F", "%2E")
        status, whole = ask(rest_url, request)
        if status != 200:
            return answer(whole, status)
        key = "identifiers" if "identifiers" in whole else "namespaces"
        following = f"a+&/{start + 2}" if whole[key][start + 2 :] else None
        return answer({key: whole[key][start : start + 2], "next-page-token": following})

    names = [f"x{n}" for n in range(5)]
    creates = [f"CREATE TABLE a.b.{name} (n INT); CREATE NAMESPACE a.b.{name}_" for name in names]
    at(lochan, rest_url).sql(";".join(["CREATE NAMESPACE a; CREATE NAMESPACE a.b", *creates]))
    front.rule = rule
    ours = at(lochan, front.url + "/", {"header.x-two": "client", "header.x-three": "client"})
    assert [row[-1] for row in ours.rows("SHOW TABLES IN a.b")] == names
    assert ours.rows("SHOW NAMESPACES IN a.b") == [(f"a.b.{name}_",) for name in names]
    assert ours.rows(WORK) == [(3,)]
    assert "/v1/namespaces/a%1Fb" in [request.path for request in front.requests]
    assert "HEAD" not in [request.method for request in front.requests]
    headers = front.requests[-1].headers
    assert [headers[f"x-{n}"] for n in ("one", "two", "three")] == ["default", "client", "override"]


def test_servers_that_misbehave(lochan, front):
    def serving(part, reply):
        front.rule = lambda request: reply if part in request.path else None
        return at(lochan, front.url)

    few = answer({"endpoints": ["GET /v1/{prefix}/namespaces"]})
    assert "does not offer" in serving("config", few).error("DROP NAMESPACE db")
    assert "check the properties uri" in serving("config", Reply(404)).error("SHOW TABLES")
    assert "the reply from catalog" in serving("config", Reply(200, b"<html>")).error("SHOW TABLES")
    circle = answer({"identifiers": [], "next-page-token": "again"})
    assert "names itself as the next" in serving("pageToken", circle).error("SHOW TABLES")
    assert "no name" in serving("pageToken", answer({"namespaces": [[]]})).error("SHOW NAMESPACES")
    for content in ({}, {"metadata": 1}, {"metadata": {}, "metadata-location": "/x"}):
        assert "metadata" in serving("tables/t", answer(content)).error("SELECT * FROM t")
    with Proxy(front.url) as elsewhere:
        moved = Reply(307, headers={"Location": f"{elsewhere.url}/v1/config"})
        assert "redirects are not followed" in serving("config", moved).error("SHOW TABLES")
        assert elsewhere.requests == []
    planned = answer({"metadata": {}, "config": {"scan-planning-mode": "server"}})
    assert "planned on the server" in serving("tables/t", planned).error("SELECT * FROM t")


def test_settings_that_are_refused(lochan, front):
    for key, value, complaint, status in [
        ("rest.sigv4-enabled", "true", "by sigv4 is not supported", 1),
        ("ssl.cabundle", "false", "TLS is always verified", 1),
        ("auth.type", "oauth2", "needs the property auth.oauth2.client_id", 2),
        ("token", "a\r\nx-other: b", "line break", 2),
        ("header.x", "a\nb", "line break", 2),
    ]:
        assert complaint in at(lochan, front.url, {key: value}).error("SHOW TABLES", status)
    assert "needs the property uri" in at(lochan, "", {"type": "rest"}).error("SHOW TABLES", 2)
    assert front.requests == []


class Gate:
    """A rule that gives tokens to one client, and wants a valid one with every other request."""

    def __init__(self, lifetime=3600, uses=1000):
        self.lifetime, self.uses = lifetime, uses
        self.left = {"fixed-bearer-token": 1000}
        self.forms, self.refused = [], 0

    def issue(self, request):
        form = dict(parse_qsl(request.body.decode()))
        self.forms.append(form)
        basic = base64.b64decode(request.headers.get("Authorization", "Basic ")[6:]).decode()
        client = basic or f"{form.get('client_id')}:{form.get('client_secret')}"
        if form["grant_type"] != "client_credentials" or client != f"ann:{SECRET}":
            words = f"{client} in {request.body} {request.headers['Authorization']}"
            return answer({"error": "invalid_client", "error_description": words}, 401)
        token = f"issued-token-{len(self.forms)}"
        self.left[token] = self.uses
        return answer({"access_token": token, "token_type": "bearer", "expires_in": self.lifetime})

    def __call__(self, request):
        if request.path.endswith("/tokens"):
            return self.issue(request)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.left.get(token, 0) == 0:
            self.refused += 1
            return refusal(419 if token in self.left else 401, f"{token} will not do")
        self.left[token] -= 1
        return None


def test_a_token_is_renewed_when_it_is_refused(lochan, front):
    front.rule = gate = Gate(uses=1)
    ours = at(lochan, front.url, {"credential": f"ann:{SECRET}", "audience": "lake"})
    assert ours.rows(WORK) == [(3,)]
    assert gate.refused == len(gate.forms) - 1 > 5
    assert (gate.forms[0]["scope"], gate.forms[0]["audience"]) == ("catalog", "lake")


PYTHON_SCRIPT = """
import sys, time, pytest
from lochan.catalog import load_catalog
from lochan.exceptions import OAuthError, UnauthorizedError

url, secret = sys.argv[1:]
client = {"client_id": "ann", "client_secret": secret, "token_url": url + "/idp/tokens"}
catalog = load_catalog("any", uri=url, auth={"type": "oauth2", "oauth2": client})
time.sleep(1)
assert catalog.list_namespaces() == [("default",)]
with pytest.raises(UnauthorizedError):
    load_catalog("any", uri=url, token="wrong")
with pytest.raises(OAuthError):
    load_catalog("any", uri=url, credential="ann:wrong")
"""


def test_a_token_is_renewed_before_it_expires(lochan, front):
    front.rule = gate = Gate(lifetime=1)
    run_python(lochan, "-c", PYTHON_SCRIPT, front.url, SECRET)
    assert ([request.path for request in front.requests].count("/idp/tokens"), gate.refused) == (
        2,
        1,
    )


def test_secrets_are_in_no_error(lochan, front):
    front.rule = Gate()
    wrong = "not/the right+one"
    oauth2 = {"client_id": "ann", "client_secret": wrong, "token_url": f"{front.url}/tokens"}
    for properties in [
        {"token": wrong},
        {"credential": f"ann:{wrong}"},
        {"auth.type": "oauth2"} | {f"auth.oauth2.{key}": value for key, value in oauth2.items()},
        {"auth.type": "basic", "auth.basic.username": "ann", "auth.basic.password": wrong},
        {"header.Authorization": "Bearer not/the-right+one"},
        {"token": wrong, "header.X-Auth-Version": "/"},
    ]:
        message = at(lochan, front.url, properties).error("SHOW TABLES")
        assert "answered 401 (check" in message and "****" in message
        assert "right" not in unquote(message)
        assert base64.b64encode(f"ann:{wrong}".encode()).decode() not in message
    with_password = at(lochan, front.url.replace("//", "//ann:upright@"))
    assert "upright" not in with_password.error("SHOW TABLES")


def test_catalogs_named_in_pyicebergs_file(lochan, rest_url, tmp_path):  # noqa: F811
    certificate = tmp_path / "server.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out server.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, tmp_path / "key.pem")
    gate = Gate()
    with Proxy(rest_url, gate) as plain, Proxy(rest_url, gate, tls=tls) as secure:
        (tmp_path / ".pyiceberg.yaml").write_text(f"""
default-catalog: fixed
catalog:
  fixed:
    uri: {plain.url}
    token: fixed-bearer-token
  legacy:
    type: rest
    uri: {plain.url}
    credential: "ann:{SECRET}"
    oauth2-server-uri: {plain.url}/idp/tokens
    scope: PRINCIPAL_ROLE:ALL
  secure:
    uri: {secure.url}
    ssl:
      cabundle: {certificate}
    auth:
      type: oauth2
      oauth2:
        client_id: ann
        client_secret: "{SECRET}"
        token_url: {plain.url}/idp/tokens
""")
        environment = {**os.environ, "PYICEBERG_HOME": str(tmp_path)}
        for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):  # these would outrank the file's
            environment.pop(name, None)
        lochan.options = []
        lochan.run("sql", "CREATE TABLE fixed.default.t (n INT)", env=environment)
        for name in ("legacy", "secure"):
            lochan.run("sql", "--catalog", name, "INSERT INTO t VALUES (1)", env=environment)
        assert ([form.get("scope") for form in gate.forms], gate.refused) == (
            ["PRINCIPAL_ROLE:ALL", None],
            0,
        )
        script = """from pyiceberg.catalog import load_catalog
for name in ("fixed", "legacy", "secure"):
    assert load_catalog(name).load_table("default.t").scan().count() == 2"""
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
        lochan.options = ["--warehouse", str(lochan.warehouse)]
        assert "certificate" in at(lochan, secure.url).error("SHOW TABLES")


def keys_for(bucket, folder):  # noqa: F811
    """Temporary keys from MinIO that open one folder."""
    inside = folder.removeprefix(bucket.url() + "/") + "/*"
    arn = f"arn:aws:s3:::{bucket.name}"
    listing = {"Condition": {"StringLike": {"s3:prefix": [inside]}}}
    rules = [
        {"Effect": "Allow", "Action": ["s3:*"], "Resource": [f"{arn}/{inside}"]},
        {"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": [arn], **listing},
    ]
    policy = json.dumps({"Version": "2012-10-17", "Statement": rules})
    body = urlencode({"Action": "AssumeRole", "Version": "2011-06-15", "Policy": policy})

    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()

    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    scope = f"{now[:8]}/{REGION}/sts/aws4_request"
    host = urlsplit(bucket.endpoint).netloc
    canonical = f"POST\n/\n\nhost:{host}\nx-amz-date:{now}\n\nhost;x-amz-date\n{digest(body)}"
    key = f"AWS4{ROOT_SECRET}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{digest(canonical)}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    signed = f"Credential={KEY_ID}/{scope}, SignedHeaders=host;x-amz-date, Signature={key.hex()}"
    headers = {"X-Amz-Date": now, "Authorization": f"AWS4-HMAC-SHA256 {signed}"}
    request = urllib.request.Request(bucket.endpoint, body.encode(), headers)
    with urllib.request.urlopen(request) as reply:
        found = ElementTree.parse(reply)
    return {
        "s3.access-key-id": found.findtext(".//{*}AccessKeyId"),
        "s3.secret-access-key": found.findtext(".//{*}SecretAccessKey"),
        "s3.session-token": found.findtext(".//{*}SessionToken"),
    }


class Vendor:
    """A rule that gives with each table a token, and keys that open that table's folder alone."""

    def __init__(self, url, bucket):  # noqa: F811
        self.url, self.bucket = url, bucket
        self.in_config = False
        self.spoil = []  # laid over the next keys, in turn
        self.keys = {}

    def __call__(self, request):
        if is_commit(request):
            expected = "Bearer token-of-" + request.path.rpartition("/")[2]
            return None if request.headers["Authorization"] == expected else refusal(403, "whose?")
        is_load = request.method == "GET" and "/tables/" in request.path
        if not is_load and b"stage-create" not in request.body:
            return None
        assert request.headers["X-Iceberg-Access-Delegation"] == "vended-credentials"
        status, table = ask(self.url, request)
        if status == 200:
            folder = table["metadata"]["location"]
            if folder not in self.keys:
                self.keys[folder] = keys_for(self.bucket, folder)
            keys = self.keys[folder] | (self.spoil.pop(0) if self.spoil else {})
            table["config"] = {"token": "token-of-" + folder.rpartition("/")[2]}
            if self.in_config:
                table["config"] |= keys
            else:
                table["config"] |= {"s3.access-key-id": "no", "s3.secret-access-key": "no"}
                table["storage-credentials"] = [
                    {"prefix": "s3", "config": {"s3.access-key-id": "no"}},
                    {"prefix": self.bucket.url(), "config": keys},
                ]
        return answer(table, status)


def test_vended_storage_credentials(lochan, rest_server, bucket):  # noqa: F811
    server = {"client.region": "us-east-1", "s3.path-style-access": "true", **bucket.properties}
    url = rest_server.start(bucket.url("lake"), server)
    keyless = {key: bucket.properties[key] for key in ("s3.endpoint", "s3.region")}
    vendor = Vendor(url, bucket)
    with Proxy(url, vendor) as front:
        ours = at(lochan, front.url, keyless)
        check(
            ours,
            "CREATE TABLE a PARTITIONED BY (s) AS SELECT 1 AS n, 'x=+% é' AS s",
            "CREATE TABLE b AS SELECT * FROM a",
            "INSERT INTO a SELECT n + 1, s FROM b",
            "DELETE FROM a WHERE n = 1",
            "VACUUM a RETAIN 0 HOURS FORCE",
            ("SELECT * FROM a", [(2, "x=+% é")]),
        )
        peer = pyiceberg_at(front.url, keyless)
        assert peer.load_table("default.a").scan().to_arrow()["n"].to_pylist() == [2]

        vendor.in_config = True
        revoked = {"s3.session-token": "revoked"}
        expired = revoked | {"s3.session-token-expires-at-ms": str(int(time.time() * 1000))}
        for name, spoilt in (("c", revoked), ("d", expired)):
            for statement in (f"CREATE TABLE {name} AS SELECT 1 AS n", f"SELECT * FROM {name}"):
                vendor.spoil = [spoilt]
                ours.sql(statement)
        ours.sql("DROP TABLE b PURGE")

    assert "s3://" in at(lochan, url, keyless).error("SELECT * FROM a")
    assert bucket.keys("lake/default/b") == []
    secrets = [value for keys in vendor.keys.values() for value in keys.values()] + ["token-of"]
    for key in bucket.keys("lake"):
        assert not any(secret.encode() in bucket.read(key) for secret in secrets), key
