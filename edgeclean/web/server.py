"""A small threaded web server that answers only its own pages."""

from __future__ import annotations

import ipaddress
import json
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, NamedTuple
from urllib.parse import urlsplit

import cv2
import numpy as np

STYLE = Path(__file__).with_name("style.css")
_MOST_CLIENTS, _MOST_BODY_BYTES, _PATIENCE_S = 32, 100_000, 5
_KINDS = {".html": "text/html; charset=utf-8", ".css": "text/css", ".js": "text/javascript"}


class Reply(NamedTuple):
    content: bytes
    kind: str
    status: int = 200


Route = Callable[[bytes], Reply]
"""Given the request's body. Routes are keyed like "GET /"."""


def file_route(path: Path) -> Route:
    return lambda _: Reply(path.read_bytes(), _KINDS[path.suffix])


def json_reply(value: Any, status: int = 200) -> Reply:
    return Reply(json.dumps(value).encode(), "application/json", status)


def jpeg_reply(picture: np.ndarray, quality: int = 80) -> Reply:
    return Reply(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes(), "image/jpeg")


@contextmanager
def serving(host: str, port: int, routes: Mapping[str, Route]) -> Iterator[str]:
    """Yields the address. Raises OSError if the port is taken."""
    with _Server((host, port), _Handler) as server:
        server.routes = {"GET /style.css": file_route(STYLE), **routes}
        server.places = threading.Semaphore(_MOST_CLIENTS)
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield f"http://{host}:{server.server_address[1]}/"
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = _MOST_CLIENTS
    routes: Mapping[str, Route]
    places: threading.Semaphore

    def verify_request(self, *_: Any) -> bool:
        return self.places.acquire(blocking=False)

    def finish_request(self, *request: Any) -> None:
        try:
            with suppress(OSError):  # the browser went away
                super().finish_request(*request)
        finally:
            self.places.release()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = _PATIENCE_S

    def do_GET(self) -> None:
        route = self.server.routes.get(f"{self.command} {self.path.partition('?')[0]}")
        length = self.headers.get("Content-Length", "0")
        if not self._from_own_page():
            reply = Reply(b"This page answers only at its own address.", "text/plain", 403)
        elif route is None:
            reply = Reply(b"There is no such page.", "text/plain", 404)
        elif not length.isdecimal() or int(length) > _MOST_BODY_BYTES:
            reply = Reply(b"The request is too large.", "text/plain", 413)
        else:
            reply = route(self.rfile.read(int(length)))
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.kind)
        self.send_header("Content-Length", str(len(reply.content)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.end_headers()
        self.wfile.write(reply.content)

    do_POST = do_GET

    def _from_own_page(self) -> bool:
        """Another site can aim a browser at this port, by its own name or from its own page. Refuse both."""
        host = self.headers.get("Host", "")
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in ("localhost", socket.gethostname().lower(), f"{socket.gethostname().lower()}.local"):
                ipaddress.ip_address(name)
        except ValueError:
            return False
        return self.headers.get("Origin", f"http://{host}") == f"http://{host}"

    def log_message(self, *_: Any) -> None:
        """Requests are not worth a line in the journal."""
