"""A faulty way to the S3 server, on loopback."""

import http.client
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from seaweed import HOST, S3


@dataclass
class Answer:
    status: int
    headers: dict[str, str]
    body: bytes
    # Whether the connection ends in the middle of the body.
    is_cut: bool = False


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    port: int

    def forward(self) -> Answer:
        with closing(http.client.HTTPConnection(HOST, self.port)) as connection:
            connection.request(self.method, self.path, self.body, self.headers)
            response = connection.getresponse()
            headers = {name.lower(): value for name, value in response.getheaders()}
            return Answer(response.status, headers, response.read())

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "HEAD")

    @property
    def completes(self) -> bool:
        return self.method == "POST" and "uploadId=" in self.path


def error(status: int, code: str, more: str = "") -> Answer:
    return Answer(status, {}, f"<Error><Code>{code}</Code><Message>Not now</Message>{more}</Error>".encode())


class Proxy(ThreadingHTTPServer):
    """Gives each request to `rule`, which answers it, or with `None` drops the connection."""

    request_queue_size = 256

    def __init__(self, s3: S3, rule: Callable[[Request], Answer | None] = Request.forward):
        super().__init__((HOST, 0), Handler)
        self.s3, self.rule, self.seen = s3, rule, []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def environment(self, **changes: str) -> dict[str, str]:
        return self.s3.environment(AWS_ENDPOINT_URL=f"http://{HOST}:{self.server_port}", **changes)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def serve(self) -> None:
        length = int(self.headers.get("content-length", 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.rfile.read(length), self.server.s3.port)
        self.server.seen.append(request)
        answer = self.server.rule(request) if len(request.body) == length else None
        self.close_connection = answer is None or answer.is_cut
        if answer is None:
            return
        self.send_response_only(answer.status)
        headers = {name: value for name, value in answer.headers.items() if name != "transfer-encoding"}
        for name, value in ({"content-length": str(len(answer.body))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.body[: len(answer.body) // 2] if answer.is_cut else answer.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve
