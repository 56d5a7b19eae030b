"""Talks to servers on loopback."""

import http.client
import json
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import TROUBLES, Failure, Refusal

offered_ports: set[int] = set()


def free_port() -> int:
    """Never the same one twice, since a caller may not have bound the last one yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port: int = listener.getsockname()[1]
        if port not in offered_ports:
            offered_ports.add(port)
            return port


@dataclass(frozen=True)
class Address:
    port: int = field(default_factory=free_port)
    certificate: Path | None = None  # with one, it speaks HTTPS
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return f"{'https' if self.certificate else 'http'}://127.0.0.1:{self.port}"


class Client:
    """One keep-alive connection that sends and receives JSON."""

    def __init__(self, address: Address) -> None:
        self.headers = {"Content-Type": "application/json", "Accept": "application/json", **address.headers}
        self.connection = http.client.HTTPConnection("127.0.0.1", address.port, timeout=60)
        if address.certificate:
            trust = ssl.create_default_context(cafile=address.certificate)
            self.connection = http.client.HTTPSConnection(
                "127.0.0.1", address.port, timeout=60, context=trust
            )

    def call(self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None) -> Any:
        return json.loads(self.fetch(method, path, body, headers) or "null")

    def fetch(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None
    ) -> bytes:
        content = None if body is None else json.dumps(body).encode()
        self.connection.request(method, path, content, self.headers | (headers or {}))
        reply = self.connection.getresponse()
        text = reply.read()
        if reply.status >= 300:
            trouble = Refusal if reply.status == 503 else Failure
            raise trouble(f"{method} {path}: {reply.status} {text[:300].decode(errors='replace')}")
        return text


def wait_until(what: str, check: Callable[[], object], pause: float = 0.02, seconds: float = 30) -> None:
    """Until `check` returns something true, without failing."""
    deadline = time.monotonic() + seconds
    while True:
        problem, is_last_try = "not yet", time.monotonic() > deadline
        try:
            if check():
                return
        except TROUBLES as error:
            problem = str(error)
        if is_last_try:
            raise Failure(f"timed out waiting for {what}: {problem}")
        time.sleep(pause)
