"""What goes wrong, and when. Faults overlap, but only one at a time takes a given server down."""

import asyncio
import contextlib
import json
import random
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from signal import SIGCONT, SIGHUP, SIGKILL, SIGQUIT, SIGSTOP, SIGTERM

from .history import History
from .proxy import Cut
from .servers import Cluster, Daemon, Server, SqlError, send

Fault = Callable[[], Coroutine[None, None, bool]]  # says whether it struck

MEAN_PAUSE = 0.7
LONGEST_FREEZE = 3.5
SUPPLIER_FAULTS = (
    "slow reject unavailable throttle accept_async drop_before_commit drop_after_commit error_after_commit "
    "truncate wrong_order query_down"
).split()


class Faults:
    def __init__(self, cluster: Cluster, history: History, seed: int) -> None:
        self.cluster = cluster
        self.history = history
        self.seed = seed
        self.dice = random.Random(f"targets {seed}")
        self.counts: Counter[str] = Counter()
        self.to_daemons: dict[Fault, int] = {
            self.kill_master: 5,
            self.kill_worker: 56,
            self.reload: 4,
            self.freeze_worker: 4,
            self.restart: 2,
            self.freeze_daemon: 2,
        }
        self.to_others: dict[Fault, int] = {
            self.cut_around_commit: 18,
            self.end_session: 4,
            self.kill_supplier: 1,
            self.crash_postgres: 2,
            self.freeze_postgres: 1,
        }

    def idle_daemon(self) -> Daemon | None:
        idle = [daemon for daemon in self.cluster.daemons if not daemon.busy.locked()]
        for daemon in idle:
            if not daemon.is_alive():
                raise RuntimeError(f"the daemon in {daemon.home} ended by itself")
        return self.dice.choice(idle) if idle else None

    def some_worker(self) -> list[int]:
        daemon = self.idle_daemon()
        workers = daemon.pids()[1:] if daemon else []
        return self.dice.sample(workers, min(1, len(workers)))

    async def freeze(self, pids: list[int]) -> bool:
        send(SIGSTOP, *pids)
        await asyncio.sleep(self.dice.uniform(0.2, LONGEST_FREEZE))
        send(SIGCONT, *pids)
        return bool(pids)

    async def freeze_server(self, server: Server | None) -> bool:
        if not server:
            return False
        async with server.busy:
            return await self.freeze(server.pids())

    async def kill_worker(self) -> bool:
        worker = self.some_worker()
        send(SIGKILL, *worker)
        return bool(worker)

    async def freeze_worker(self) -> bool:
        return await self.freeze(self.some_worker())

    async def freeze_daemon(self) -> bool:
        return await self.freeze_server(self.idle_daemon())

    async def kill_master(self) -> bool:
        if daemon := self.idle_daemon():
            async with daemon.busy:
                await daemon.end(SIGKILL)
                await asyncio.sleep(self.dice.choice((0, 0, 0, 2.5)))  # the other may take over
                await daemon.start()
        return daemon is not None

    async def restart(self) -> bool:
        if daemon := self.idle_daemon():
            async with daemon.busy:
                if (status := await daemon.end(SIGTERM)) != 0:
                    self.history.violate("a stop failed", f"{daemon.home.name} gave status {status}")
                await daemon.start()
        return daemon is not None

    async def reload(self) -> bool:
        if daemon := self.idle_daemon():
            send(SIGHUP, daemon.pids()[0])
        return daemon is not None

    async def crash_postgres(self) -> bool:
        async with self.cluster.postgres.busy:
            await self.cluster.postgres.end(SIGQUIT)  # no checkpoint, and its log buffers are lost
            await self.cluster.postgres.start()
        return True

    async def freeze_postgres(self) -> bool:
        return await self.freeze_server(self.cluster.postgres)

    async def cut_around_commit(self) -> bool:
        self.cluster.proxy.armed = self.dice.sample(list(Cut), 2)
        return True

    async def end_session(self) -> bool:
        with contextlib.suppress(SqlError):
            return "t" == await self.cluster.postgres.sql(
                "SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity"
                " WHERE backend_type = 'client backend' AND application_name <> 'psql'"
                " ORDER BY state = 'active' DESC, query_start DESC LIMIT 1) AS busiest"
            )
        return False

    async def kill_supplier(self) -> bool:
        stub = self.dice.choice(self.cluster.stubs)
        async with stub.busy:
            await stub.end(SIGKILL)
            await stub.start()
        return True

    async def upset_suppliers(self, until: float) -> None:
        dice = random.Random(f"suppliers {self.seed}")
        while time.monotonic() < until:
            for mode in dice.sample(SUPPLIER_FAULTS, len(SUPPLIER_FAULTS)):
                for stub in self.cluster.stubs:
                    await stub.post("/faults", json.dumps({"mode": mode, "count": dice.randint(1, 2)}))
                    self.counts["supplier_fault"] += 1
                await asyncio.sleep(0.25)
            for stub in self.cluster.stubs:
                await stub.post("/release")
        for stub in self.cluster.stubs:
            for mode in SUPPLIER_FAULTS:
                await stub.post("/faults", json.dumps({"mode": mode, "count": 0}))
            await stub.post("/release")

    def schedule(self, until: float) -> Iterator[tuple[Fault, float]]:
        """Each fault once, so that a short run has them all, and then by weight. The last few spare the
        daemons, because a later takeover would rescue a task that a living worker had forgotten."""
        dice = random.Random(f"schedule {self.seed}")
        every = self.to_daemons | self.to_others
        yield from ((fault, MEAN_PAUSE / 2) for fault in every)
        for weights, end in (every, until - 3), (self.to_others, until):
            while time.monotonic() < end:
                yield dice.choices(list(weights), list(weights.values()))[0], dice.uniform(0, 2 * MEAN_PAUSE)

    async def strike(self, fault: Fault) -> None:
        with open(self.cluster.runs.with_name("faults"), "a") as journal:
            print(f"{time.strftime('%T')}.{time.time_ns() // 10**6 % 1000:03} {fault.__name__}", file=journal)
        if await fault():
            self.counts[fault.__name__] += 1

    async def run(self, until: float) -> None:
        """Returns with every server up again."""
        async with asyncio.TaskGroup() as faults:
            faults.create_task(self.upset_suppliers(until))
            for fault, pause in self.schedule(until):
                await asyncio.sleep(pause)
                faults.create_task(self.strike(fault))
        self.cluster.proxy.armed = []
