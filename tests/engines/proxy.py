"""An HTTP proxy on 127.0.0.1 that records requests, and adds delays and faults.

    with Proxy(server.url, rule=lambda request: Reply(503) if ... else None) as proxy:
        ...  # send requests to proxy.url

A rule sees each request, may change it, and returns None to pass it on, or else a fault.
"""

import http.client
import socket
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Request:
    method: str
    path: str  # with the query
    headers: Message
    body: bytes
    began: float
    ended: float = 0.0
    status: int = 0  # the server's, if it was asked
    reply_bytes: int = 0


@dataclass
class Reply:
    """A fault: this answer in place of the server's. With `forward` the server still acts."""

    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    forward: bool = False


CUT = "the connection closes, and the server sees nothing"
LOSE_REPLY = "the server acts, and the connection closes"
CUT_REPLY = "the server acts, and half of its reply arrives"
STALL = "nothing happens until the client hangs up"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    upstream = None

    def log_message(self, *_):
        pass

    def finish(self):
        if self.upstream:
            self.upstream.close()
        super().finish()

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        del self.headers["Transfer-Encoding"]
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def forward(self, request):
        self.upstream = self.upstream or http.client.HTTPConnection(self.server.upstream)
        self.upstream.request(request.method, request.path, request.body, dict(request.headers))
        answer = self.upstream.getresponse()
        request.status = answer.status
        reply = Reply(answer.status, answer.read(), dict(answer.getheaders()))
        if answer.status >= 400:  # MinIO hangs up after some errors, without saying so
            self.upstream.close()
        return reply

    def answer(self, reply, whole):
        self.send_response_only(reply.status)
        headers = {name.lower(): value for name, value in reply.headers.items()}
        headers.pop("transfer-encoding", None)
        headers.setdefault("content-length", len(reply.body))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body if whole else reply.body[: len(reply.body) // 2])

    def relay(self):
        proxy = self.server
        # A client that knows of the proxy sends a whole URL.
        path = self.path if self.path[0] == "/" else "/" + self.path.split("/", 3)[3]
        request = Request(self.command, path, self.headers, self.read_body(), time.monotonic())
        with proxy.lock:
            proxy.requests.append(request)
            fault = proxy.rule(request) if proxy.rule else None
        proxy.hold(request)
        reply = fault if isinstance(fault, Reply) else None
        if fault in (None, LOSE_REPLY, CUT_REPLY) or (reply and reply.forward):
            genuine = self.forward(request)
            reply = reply or genuine
        if fault is STALL:
            self.rfile.read(1)
        request.ended = time.monotonic()
        if reply and fault is not LOSE_REPLY:
            request.reply_bytes = len(reply.body)
            self.answer(reply, whole=fault is not CUT_REPLY)
        if isinstance(fault, str):
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


class Proxy(ThreadingHTTPServer):
    """`latency` is in seconds. With an ssl.SSLContext as `tls`, it is reached by HTTPS."""

    request_queue_size = 512

    def __init__(self, upstream, rule=None, latency=0.0, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream = urlsplit(upstream).netloc
        self.rule, self.latency = rule, latency
        self.requests = []
        self.lock = threading.Lock()
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def hold(self, request):
        time.sleep(self.latency)

    def handle_error(self, request, client_address):
        """Clients hang up when they please."""

    def round_trips(self):
        """The length of the longest chain of requests in which each began after the last ended."""
        count, free_at = 0, 0.0
        for request in sorted(self.requests, key=lambda request: request.ended):
            if request.began >= free_at:
                count, free_at = count + 1, request.ended
        return count
