"""Replies past each limit of docs/limits.md are refused, under caps."""

import gzip
import itertools
import os
import socket
import threading
from contextlib import suppress

import pytest
from large_input import MB, deflate_bomb


def reply(body, headers="", status=200, length=None):
    head = f"HTTP/1.1 {status} -\r\n{headers}Content-Length: {length or len(body)}\r\n\r\n"
    return head.encode() + body


def answer(server, replies):
    with suppress(OSError), server.accept()[0] as client:  # the command may hang up
        for content in replies:
            if not client.recv(65536):
                break
            client.sendall(content)


@pytest.fixture
def serve():
    """Gives the address of a server that answers one connection with these replies in turn."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def start(replies):
            threading.Thread(target=answer, args=(server, replies), daemon=True).start()
            return f"http://127.0.0.1:{server.getsockname()[1]}"

        yield start


def test_a_reply_is_refused_by_its_length(capped, serve):
    uri = serve([reply(b"{", length=2048 * MB + 1)])
    assert "over the limit of 2 GB" in capped.refusal("SHOW TABLES", "--set", f"uri={uri}")


@pytest.mark.parametrize("status", [200, 400])
def test_a_gzipped_reply(capped, serve, status):
    bomb = b"\x1f\x8b\x08" + bytes(7) + deflate_bomb(2000)
    uri = serve([reply(bomb, "Content-Encoding: gzip\r\n", status)])
    assert "over 200 times its size" in capped.refusal("SHOW TABLES", "--set", f"uri={uri}")


def test_a_long_gzipped_reply_within_the_limit_is_read(capped, serve):
    spaces = os.urandom(MB).translate(b" \t" * 128) * 20
    tables = gzip.compress(b'{"identifiers": [{"name": "t"}]' + spaces + b"}", 1)
    uri = serve([reply(b"{}"), reply(tables, "Content-Encoding: gzip\r\n")])
    (row,) = capped.rows("SHOW TABLES", "--set", f"uri={uri}")
    assert "t" in row


def test_a_listing_without_end(capped, serve):
    uri = serve(reply(b'{"next-page-token": "%d"}' % page) for page in itertools.count())
    assert "over 100000 pages" in capped.refusal("SHOW TABLES", "--set", f"uri={uri}", seconds=60)
