"""All that is under test, on loopback: PostgreSQL with a spare, two daemons and three suppliers."""

import asyncio
import contextlib
from pathlib import Path

from .ledgers import Ledgers
from .postgres import Postgres, url_of
from .proxy import Proxy
from .servers import Daemon, Stub, reserve_port, within
from .wire import Connection

PAUSED = """
SELECT CASE kind WHEN 'command' THEN '/commands/' ELSE '/suppliers/' END || name
  FROM taskwell.target WHERE paused"""


class Cluster:
    def __init__(self, folder: Path, daemon: Path, stub: Path) -> None:
        self.folder = folder
        self.postgres, self.spare = Postgres(folder / "postgres-1"), Postgres(folder / "postgres-2")
        self.proxy = Proxy(reserve_port(), self.postgres.port)

        # The careless supplier makes an order of every request, so no mistake of ours can hide behind it.
        self.stubs = (
            Stub(folder / "careful", stub),
            Stub(folder / "careless", stub, "--keep-duplicates"),
            Stub(folder / "elsewhere", stub),
        )
        common = {stub.home.name: stub.url for stub in self.stubs} | {"folder": str(folder)}
        self.daemons = (
            Daemon(folder / "proxied", daemon, db_url=url_of(self.proxy.port), **common),
            Daemon(folder / "direct", daemon, db_url=url_of(self.postgres.port, self.spare.port), **common),
        )

        runs = folder / "runs"
        runs.touch()
        runs.chmod(0o666)
        (folder / "command").write_text(f'#!/bin/sh\necho "$TASKWELL_ID" >>{runs}\nexec sleep 0.1\n')
        (folder / "command").chmod(0o755)
        self.ledgers = Ledgers([stub.ledger for stub in self.stubs], runs)

    async def start(self, witnesses: str) -> None:
        await asyncio.gather(
            self.postgres.create(), self.proxy.start(), *(stub.start() for stub in self.stubs)
        )
        migration = await self.daemons[1].control("migrate")
        if migration.returncode != 0:
            raise RuntimeError(migration.stderr)
        await self.postgres.sql(witnesses)
        await asyncio.gather(*(daemon.start() for daemon in self.daemons))

    def swap(self) -> None:
        """One daemon has the addresses of both servers, and the other one address that moves."""
        self.postgres, self.spare = self.spare, self.postgres
        self.proxy.server_port = self.postgres.port

    async def insist(self, path: str) -> bool:
        """Repeats a POST, at one daemon after the other, until one has done it."""

        async def is_done() -> bool:
            for daemon in self.daemons:
                with contextlib.closing(Connection(daemon.port)) as connection:
                    if (await connection.post(path)).status == 200:
                        return True
            return False

        return await within(10, is_done)

    async def resume_all(self) -> None:
        for target in (await self.postgres.sql(PAUSED)).split():
            await self.insist(f"{target}/resume")

    def close(self) -> None:
        for server in (*self.daemons, *self.stubs, self.postgres, self.spare):
            server.close()
