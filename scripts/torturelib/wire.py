"""HTTP on one kept connection, with no retry: a request that gets no answer stays unanswered."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

UNSENT = -1
UNANSWERED = 0


def token_of(tenant: str) -> str:
    return f"torture-token-0123456789abcdef-{tenant}"


@dataclass(slots=True)
class Reply:
    status: int
    body: Any


class Connection:
    def __init__(self, port: int, patience: float = 3) -> None:
        self.port = port
        self.patience = patience
        self.streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    def close(self) -> None:
        if self.streams:
            self.streams[1].transport.abort()
        self.streams = None

    async def get(self, path: str) -> Reply:
        return await self.request("GET", path)

    async def post(self, path: str, body: str = "") -> Reply:
        return await self.request("POST", path, body)

    async def request(
        self, method: str, path: str, body: str = "", headers: str = "", tenant: str = "shop"
    ) -> Reply:
        failure = UNSENT
        if tenant:
            headers += f"Authorization: Bearer {token_of(tenant)}\r\n"
        if self.streams and self.streams[0].at_eof():
            self.close()
        try:
            async with asyncio.timeout(self.patience):
                self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
                reader, writer = self.streams
                failure = UNANSWERED
                writer.write(
                    f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
                    f"{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode("ascii")
                )
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                size = int(head.partition(b"content-length:")[2].partition(b"\r")[0] or 0)
                content = await reader.readexactly(size)
        except (OSError, EOFError):
            self.close()
            return Reply(failure, {})
        if b"connection: close" in head:
            self.close()
        return Reply(int(head[9:12]), json.loads(content) if b"json" in head else {})
