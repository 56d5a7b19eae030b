"""The store crashes, fails over or is put back, while the daemons run on and are told nothing."""

import asyncio
import contextlib
import itertools
import json
from signal import SIGINT, SIGQUIT, Signals

from .cluster import Cluster
from .history import History
from .postgres import DATABASE, SqlError
from .servers import PATIENCE, Daemon, within
from .wire import Connection

LOST_STRETCH = 0.3  # at least


class StoreFaults:
    def __init__(self, cluster: Cluster, history: History) -> None:
        self.cluster = cluster
        self.history = history
        self.probes = itertools.count()
        self.excess = 0  # of the rewinds that the store has counted over the true ones

    async def commits(self, daemon: Daemon) -> bool:
        draft = json.dumps({"id": f"probe-{next(self.probes)}", "text": "a commit"})
        with contextlib.closing(Connection(daemon.port, patience=1)) as connection:
            return (await connection.post("/tasks?when_full=queue", draft)).status == 202

    async def await_commit(self, *daemons: Daemon) -> None:
        """Until one of them has seen a new commit."""

        async def has_committed() -> bool:
            for daemon in daemons:
                if await self.commits(daemon):
                    return True
            return False

        if not await within(PATIENCE, has_committed):
            raise RuntimeError("the daemons did not take up their work again")

    async def await_answer(self, query: str) -> None:
        async def has_answer() -> bool:
            with contextlib.suppress(SqlError):
                return bool(await self.cluster.postgres.sql(query))
            return False

        if not await within(PATIENCE, has_answer):
            raise RuntimeError(f"no answer to {query}")

    async def check_rewinds(self, fault: str) -> None:
        """The store must have counted every loss, and nothing else."""
        counted = int(await self.cluster.postgres.sql("SELECT taskwell.rewinds()"))
        before, self.excess = self.excess, counted - len(self.history.rewinds)
        if self.excess > before:
            self.history.violate("tasks were held although nothing was lost", fault)
        elif self.excess < before:
            self.history.violate("a loss went unnoticed", fault)

    async def judge(self, fault: str) -> bool:
        await self.await_commit(*self.cluster.daemons)
        await self.check_rewinds(fault)
        await self.cluster.resume_all()  # a rewind can lose a resume, and so can an outage
        return True

    async def crash_postgres(self) -> bool:
        await self.cluster.postgres.end(SIGQUIT)  # no checkpoint, and its log buffers are lost
        await self.cluster.postgres.start()
        return await self.judge("crash_postgres")

    async def attach_standby(self) -> None:
        await self.cluster.spare.copy(self.cluster.postgres)
        await self.cluster.spare.start_standby(self.cluster.postgres)
        await self.await_answer("SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'")

    async def hand_over(self, stop: Signals, fault: str) -> bool:
        """It may take both daemons to prove that nothing was lost, so neither is taken down meanwhile."""
        async with self.cluster.daemons[0].busy, self.cluster.daemons[1].busy:
            await self.cluster.postgres.end(stop)
            self.cluster.swap()
            await self.cluster.postgres.promote()
            return await self.judge(fault)

    async def failover_without_loss(self) -> bool:
        await self.attach_standby()
        await self.cluster.postgres.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        await self.cluster.postgres.sql("SELECT pg_reload_conf()")
        await self.await_answer("SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'")
        await asyncio.sleep(0.4)  # for a renewal, by which a daemon learns that its commits wait
        await self.await_commit(*self.cluster.daemons)
        return await self.hand_over(SIGQUIT, "failover_without_loss")

    async def switch_over(self) -> bool:
        """A clean stop hands all to an asynchronous standby."""
        await self.attach_standby()
        return await self.hand_over(SIGINT, "switch_over")

    async def failover_with_loss(self) -> bool:
        self.history.begin_backup()
        await self.cluster.spare.copy(self.cluster.postgres)
        await asyncio.gather(self.cluster.spare.start_standby(None), asyncio.sleep(LOST_STRETCH))
        await self.await_commit(*self.cluster.daemons)
        await self.cluster.postgres.end(SIGQUIT)
        self.history.rewind()
        self.cluster.swap()
        await self.cluster.postgres.promote()
        return await self.judge("failover_with_loss")

    async def restore_copy(self) -> bool:
        """It has the same identity and timeline, so a daemon can tell only by a later commit of its own."""
        self.history.begin_backup()
        await self.cluster.spare.copy(self.cluster.postgres)
        await asyncio.sleep(LOST_STRETCH)
        await asyncio.gather(*map(self.await_commit, self.cluster.daemons))
        await self.cluster.postgres.end(SIGQUIT)
        self.history.rewind()
        self.cluster.swap()
        await self.cluster.postgres.start()
        return await self.judge("restore_copy")

    async def restore_dump(self) -> bool:
        postgres = self.cluster.postgres
        dump = str(postgres.home / "dump")
        await postgres.sql("CREATE DATABASE restored", "postgres")
        self.history.begin_backup()
        await postgres.tool("pg_dump", "--format=custom", "--compress=0", f"--file={dump}", postgres.url())
        await postgres.tool("pg_restore", "--single-transaction", f"-d{postgres.url('restored')}", dump)
        await asyncio.sleep(LOST_STRETCH)
        await postgres.sql(f"DROP DATABASE {DATABASE} WITH (FORCE)", "postgres")
        self.history.rewind()
        await postgres.sql(f"ALTER DATABASE restored RENAME TO {DATABASE}", "postgres")
        return await self.judge("restore_dump")

    async def restore_in_place(self) -> bool:
        """The daemons keep their connections."""
        postgres = self.cluster.postgres
        dump = str(postgres.home / "dump")
        self.history.begin_backup()
        await postgres.tool("pg_dump", "--clean", "--if-exists", f"--file={dump}", postgres.url())
        await asyncio.sleep(LOST_STRETCH)
        await postgres.load(dump, self.history.rewind)
        return await self.judge("restore_in_place")
