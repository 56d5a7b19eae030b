"""One try at a request, on a connection that is kept for the next."""

import contextlib
import http.client
import os
import socket
import ssl
from collections.abc import Mapping
from typing import Any, cast
from urllib.parse import quote, urlencode, urlsplit

from .errors import TaskwellError
from .exact_json import decode

PATIENCE = 30.0
STORED_NOTHING = "at_capacity", "queue_full", "overloaded", "store_unavailable", "stopping"


def path_of(*parts: str) -> str:
    if any(part in ("", ".", "..") for part in parts):
        raise ValueError('an id or name may not be empty, "." or ".."')
    return "".join("/" + quote(part, safe="") for part in parts)


def has_ended(idle: http.client.HTTPConnection) -> bool:
    """Nothing is due on it, so anything to read is the other side's close."""
    if idle.sock is None:
        return True
    try:  # A selector would need a descriptor, and a job's function may have used them all.
        idle.sock.setblocking(False)
        idle.sock.recv(1)
    except OSError as error:
        return not isinstance(error, (BlockingIOError, ssl.SSLWantReadError))
    return True


class Transport:
    """Any number of threads may use it, and so may the child of a fork."""

    def __init__(self, url: str, token: str | None, tenant: str | None, ca_file: str | None) -> None:
        self.settings = url, token, tenant, ca_file
        self.url = urlsplit(url if "://" in url else f"http://{url}")
        if self.url.scheme not in ("http", "https") or not self.url.hostname or self.url.username:
            raise ValueError("the daemon's URL must be like http://127.0.0.1:8080")
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("the token may have only printable ASCII characters")
        self.trust = ssl.create_default_context(cafile=ca_file) if self.url.scheme == "https" else None
        self.headers = {"Content-Type": "application/json"}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        self.query = {"tenant": tenant} if tenant else {}
        self.pid = os.getpid()
        self.idle: list[http.client.HTTPConnection] = []
        self.busy: set[http.client.HTTPConnection] = set()

    def twin(self) -> "Transport":
        return Transport(*self.settings)

    def close(self) -> None:
        idle, self.idle = self.idle, []
        for connection in idle:
            connection.close()

    def interrupt(self) -> None:
        """Breaks off the requests that are under way."""
        for connection in list(self.busy):
            with contextlib.suppress(OSError, TypeError):  # it is closed, or not open yet
                socket.socket.shutdown(connection.sock, socket.SHUT_RDWR)

    def connection(self) -> http.client.HTTPConnection:
        if self.pid != os.getpid():
            self.close()
            self.pid = os.getpid()
        with contextlib.suppress(IndexError):
            while has_ended(kept := self.idle.pop()):
                kept.close()
            return kept
        if self.trust:
            return http.client.HTTPSConnection(self.url.netloc, timeout=5, context=self.trust)
        return http.client.HTTPConnection(self.url.netloc, timeout=5)

    def send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        query: Mapping[str, Any] | None = None,
        wait: int = 0,
        patience: float = PATIENCE,
    ) -> dict[str, Any]:
        """Returns the JSON of a reply that grants it, or raises TaskwellError."""
        parameters = {**self.query, **(query or {})}
        target = self.url.path.rstrip("/") + path
        if parameters:
            target += "?" + urlencode(parameters, doseq=True, quote_via=quote)
        headers = self.headers | ({"Prefer": f"wait={wait}"} if wait else {})
        connection, sent = self.connection(), False
        self.busy.add(connection)
        try:
            if connection.sock is None:
                connection.connect()
            cast(socket.socket, connection.sock).settimeout(wait + patience)
            sent = True
            connection.request(method, target, body, headers)
            reply = connection.getresponse()
            data = reply.read()
        except (OSError, http.client.HTTPException) as cause:
            connection.close()
            untrusted = isinstance(cause, ssl.SSLCertVerificationError)
            status, code = (495, "untrusted") if untrusted else (503, "unreachable")
            error = TaskwellError(status, code, f"no answer from {self.url.geturl()}: {cause}")
            error.in_doubt = sent
            raise error from cause
        finally:
            self.busy.discard(connection)
        self.idle.append(connection)
        return self.read(reply.status, data)

    def read(self, status: int, data: bytes) -> dict[str, Any]:
        try:
            reply = decode(data)
        except ValueError:
            reply = None
        if isinstance(reply, dict) and status // 100 == 2:
            return reply
        if isinstance(reply, dict) and ("code" in reply or "results" in reply):
            detail = reply.get("detail", "the batch was refused")
            error = TaskwellError(status, reply.get("code", "batch_refused"), detail)
            error.results = reply.get("results", [])
        elif status == 413:
            error = TaskwellError(status, "too_large", f"the request is too large for {self.url.geturl()}")
        else:
            detail = f"{self.url.geturl()} answered with status {status}, but not as taskwell does"
            error = TaskwellError(status if status >= 300 else 502, "unreachable", detail)
        error.in_doubt = error.is_temporary and error.code not in STORED_NOTHING
        raise error
