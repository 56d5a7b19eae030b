"""Stands between a daemon and PostgreSQL, and breaks a connection around a statement that names a task."""

import asyncio
from enum import Enum, auto
from typing import cast

from .drafts import ID_PREFIX

MARKER = ID_PREFIX.encode()
LATE_BY = 0.7


class Cut(Enum):
    BEFORE_COMMIT = auto()  # the statement never arrives
    AFTER_COMMIT = auto()  # its answer never arrives
    THEN_COMMIT = auto()  # the daemon's side closes, and the statement arrives after it has reconnected


class Proxy:
    def __init__(self, port: int, server_port: int) -> None:
        self.port = port
        self.server_port = server_port
        self.armed: list[Cut] = []
        self.cuts = 0

    async def start(self) -> None:
        await asyncio.get_running_loop().create_server(lambda: DaemonSide(self), "127.0.0.1", self.port)


class Side(asyncio.Protocol):
    transport: asyncio.Transport
    other: "Side | None" = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.other:
            self.other.send(data)

    def connection_lost(self, exc: Exception | None) -> None:
        if self.other:
            self.other.transport.close()

    def send(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)


class DaemonSide(Side):
    def __init__(self, proxy: Proxy) -> None:
        self.proxy = proxy
        self.answer_is_lost = False
        self.early = b""  # what came before the server's side was connected

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.joining = asyncio.create_task(self.join())

    async def join(self) -> None:
        try:
            _, server = await asyncio.get_running_loop().create_connection(
                Side, "127.0.0.1", self.proxy.server_port
            )
        except OSError:
            self.transport.close()
            return
        self.other, server.other = server, self
        server.send(self.early)
        if self.transport.is_closing():
            server.transport.close()

    def send(self, data: bytes) -> None:
        if self.answer_is_lost:
            self.transport.close()
        super().send(data)

    def data_received(self, data: bytes) -> None:
        server = self.other
        if not server:
            self.early += data
            return
        if not self.proxy.armed or MARKER not in data:
            server.send(data)
            return
        self.proxy.cuts += 1
        match self.proxy.armed.pop():
            case Cut.BEFORE_COMMIT:
                self.transport.close()
            case Cut.AFTER_COMMIT:
                self.answer_is_lost = True
                server.send(data)
            case Cut.THEN_COMMIT:
                self.other = None
                self.transport.close()
                asyncio.get_running_loop().call_later(LATE_BY, server.send, data)
                asyncio.get_running_loop().call_later(2 * LATE_BY, server.transport.close)
