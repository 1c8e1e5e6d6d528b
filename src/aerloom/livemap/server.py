"""Serves the live page on this computer alone. It has three kinds of address, and reads no file for any."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.reporting.pages import page_text
from aerloom.reporting.records import Record

HOST, USUAL_PORT = "127.0.0.1", 8765


class PageServer:
    def __init__(
        self, name: str, state: Callable[[], Record], tile: Callable[[int, int], Array], port: int | None
    ) -> None:
        """Without a `port`, it takes the usual one or else any."""
        page = page_text("live.html", {"name": name}).encode(errors="replace")

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                path = self.path.partition("?")[0]
                # A web site could point a name of its own at this address, and then read the map.
                if self.headers.get("Host", "").partition(":")[0].lower() not in (HOST, "localhost"):
                    self.send_error(HTTPStatus.FORBIDDEN)
                elif path == "/":
                    self._answer("text/html; charset=utf-8", page)
                elif path == "/state":
                    self._answer("application/json", json.dumps(state()).encode())
                elif block := re.fullmatch(r"/tiles/(-?[0-9]{1,6})/(-?[0-9]{1,6})", path):
                    pixels = cv2.cvtColor(tile(int(block[1]), int(block[2])), cv2.COLOR_RGBA2BGRA)
                    self._answer("image/png", cv2.imencode(".png", pixels)[1].tobytes())
                else:
                    self.send_error(HTTPStatus.NOT_FOUND)

            def _answer(self, kind: str, body: bytes) -> None:
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Cache-Control", "no-store")
                self.send_header("Cross-Origin-Resource-Policy", "same-origin")
                with suppress(ConnectionError):  # the page was closed
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        self._server = _listening(Handler, port)
        self.url = f"http://{HOST}:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), name="aerloom page", daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def _listening(handler: type[BaseHTTPRequestHandler], port: int | None) -> ThreadingHTTPServer:
    try:
        return ThreadingHTTPServer((HOST, USUAL_PORT if port is None else port), handler)
    except (OSError, OverflowError) as error:
        if port is None:
            return ThreadingHTTPServer((HOST, 0), handler)
        raise InputError(f"--port {port} is in use or not allowed; choose another, or leave it out.") from error
