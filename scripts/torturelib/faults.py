"""What goes wrong, and when. Faults overlap, but only one at a time takes a given server down."""

import asyncio
import contextlib
import json
import random
import re
import time
from collections.abc import Callable, Coroutine, Iterator
from datetime import UTC, datetime
from signal import SIGCONT, SIGHUP, SIGKILL, SIGSTOP, SIGTERM

from .cluster import Cluster
from .drafts import CALLER, ORDER_SUPPLIERS
from .history import History
from .postgres import SqlError
from .proxy import Cut
from .servers import PATIENCE, Daemon, Server, send, within
from .store_faults import StoreFaults

Fault = Callable[[], Coroutine[None, None, bool]]  # says whether it struck

OPENING_PAUSE = 0.35
LONGEST_FREEZE = 3.5
STORE_PAUSE = 8  # long enough for an operator to deal with a restore
REST = 25  # a fault of the store does not come again for this many times as long as it took
SUPPLIER_FAULTS = (
    "slow reject unavailable throttle accept_async drop_before_commit drop_after_commit error_after_commit "
    "truncate wrong_order query_down"
).split()


def by_weight(dice: random.Random, weights: dict[Fault, int]) -> Fault:
    return dice.choices(list(weights), list(weights.values()))[0]


def matching(names: re.Pattern[str], weights: dict[Fault, int]) -> dict[Fault, int]:
    return {fault: weight for fault, weight in weights.items() if names.search(fault.__name__)}


class Faults:
    def __init__(
        self, cluster: Cluster, history: History, seed: int, mean_pause: float, names: re.Pattern[str]
    ) -> None:
        self.cluster = cluster
        self.history = history
        self.seed = seed
        self.mean_pause = mean_pause
        self.names = names
        self.dice = random.Random(f"targets {seed}")
        self.to_daemons: dict[Fault, int] = {
            self.kill_master: 5,
            self.kill_worker: 56,
            self.reload: 4,
            self.freeze_worker: 4,
            self.restart: 2,
            self.freeze_daemon: 2,
            self.move_suppliers: 2,
            self.drop_supplier: 2,
            self.drop_tenant: 1,
        }
        self.to_others: dict[Fault, int] = {
            self.cut_around_commit: 18,
            self.end_session: 4,
            self.kill_supplier: 1,
            self.pause: 2,
        }
        self.rolling = asyncio.Lock()  # held while the daemons' settings differ from the usual ones
        self.store = store = StoreFaults(cluster, history)
        self.to_store: dict[Fault, int] = {
            store.restore_dump: 1,
            store.crash_postgres: 3,
            store.failover_with_loss: 1,
            self.freeze_postgres: 2,
            store.restore_copy: 1,
            store.restore_in_place: 1,
            store.failover_without_loss: 1,
            store.switch_over: 1,
        }

    def note(self, news: str) -> None:
        with open(self.cluster.folder / "faults", "a") as journal:
            print(datetime.now(UTC).isoformat(timespec="milliseconds"), news, file=journal)

    def idle_daemon(self) -> Daemon | None:
        idle = [daemon for daemon in self.cluster.daemons if not daemon.busy.locked()]
        for daemon in idle:
            if not daemon.is_alive():
                raise RuntimeError(f"the daemon in {daemon.home} ended by itself")
        return self.dice.choice(idle) if idle else None

    def some_worker(self) -> list[int]:
        daemon = self.idle_daemon()
        workers = daemon.workers() if daemon else []
        return self.dice.sample(workers, min(1, len(workers)))

    async def freeze(self, pids: list[int]) -> bool:
        send(SIGSTOP, *pids)
        await asyncio.sleep(self.dice.uniform(0.2, LONGEST_FREEZE))
        send(SIGCONT, *pids)
        self.note(f"thawed {pids}")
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

    async def stop(self, daemon: Daemon) -> None:
        if (status := await daemon.end(SIGTERM)) != 0:
            self.history.violate("a stop failed", f"{daemon.home.name} gave status {status}")

    async def restart(self) -> bool:
        if daemon := self.idle_daemon():
            async with daemon.busy:
                await self.stop(daemon)
                await daemon.start()
        return daemon is not None

    async def reload(self) -> bool:
        if daemon := self.idle_daemon():
            send(SIGHUP, daemon.pids()[0])
        return daemon is not None

    async def reconfigure(self, daemon: Daemon, without: str = "", moved: bool = False) -> None:
        async def has_reloaded() -> bool:
            async with daemon.busy:
                return (await daemon.control("reload")).returncode == 0

        daemon.settings.write(without, moved)
        if not await within(PATIENCE, has_reloaded):
            raise RuntimeError(f"the daemon in {daemon.home} would not reload")
        if not without:
            daemon.settings.note_whole_again()

    async def roll_out(self, without: str = "", moved: bool = False) -> bool:
        """Changes one daemon, and perhaps the other too, and then takes it back in the same order."""
        async with self.rolling:
            daemons = self.dice.sample(self.cluster.daemons, self.dice.choice((1, 1, 2)))
            for daemon in daemons:
                await self.reconfigure(daemon, without, moved)
                await asyncio.sleep(self.dice.uniform(0.5, 1.5))
            for daemon in daemons:
                await self.reconfigure(daemon)
        return True

    async def move_suppliers(self) -> bool:
        return await self.roll_out(moved=True)

    async def drop_supplier(self) -> bool:
        sections = [f"supplier.{name}" for name in (*ORDER_SUPPLIERS, CALLER, "hook")] + ["command.once"]
        return await self.roll_out(without=self.dice.choice(sections))

    async def drop_tenant(self) -> bool:
        return await self.roll_out(without="tenant.kiosk")

    async def pause(self) -> bool:
        target = self.dice.choice([f"/suppliers/{name}" for name in ORDER_SUPPLIERS] + ["/commands/once"])
        paused = await self.cluster.insist(f"{target}/pause")
        await asyncio.sleep(self.dice.uniform(0.5, 3))
        await self.cluster.insist(f"{target}/resume")
        return paused

    async def freeze_postgres(self) -> bool:
        return await self.freeze_server(self.cluster.postgres)

    async def cut_around_commit(self) -> bool:
        self.cluster.proxy.armed = self.dice.sample(list(Cut), 2)
        return True

    async def end_session(self) -> bool:
        with contextlib.suppress(SqlError):
            return "t" == await self.cluster.postgres.sql(
                "SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity"
                " WHERE application_name LIKE 'taskwell%'"
                " ORDER BY state = 'active' DESC, query_start DESC LIMIT 1) AS busiest"
            )
        return False

    async def kill_supplier(self) -> bool:
        stub = self.dice.choice(self.cluster.stubs)
        async with stub.busy:
            await stub.end(SIGKILL)
            await stub.start()
        return True

    async def upset_suppliers(self) -> None:
        dice = random.Random(f"suppliers {self.seed}")
        while True:
            for mode in dice.sample(SUPPLIER_FAULTS, len(SUPPLIER_FAULTS)):
                for stub in self.cluster.stubs:
                    await stub.post("/faults", json.dumps({"mode": mode, "count": dice.randint(1, 2)}))
                    self.history.faults["supplier_fault"] += 1
                await asyncio.sleep(0.25)
            for stub in self.cluster.stubs:
                await stub.post("/release")

    async def soothe_suppliers(self) -> None:
        for stub in self.cluster.stubs:
            for mode in SUPPLIER_FAULTS:
                await stub.post("/faults", json.dumps({"mode": mode, "count": 0}))
            await stub.post("/release")

    def schedule(self, until: float) -> Iterator[tuple[Fault, float]]:
        """Each fault once, so that a short run has them all, and then by weight. The last few spare the
        daemons, because a later takeover would rescue a task that a living worker had forgotten."""
        dice = random.Random(f"schedule {self.seed}")
        every = matching(self.names, self.to_daemons | self.to_others)
        yield from ((fault, OPENING_PAUSE) for fault in every)
        for weights, end in (every, until - 3), (matching(self.names, self.to_others), until):
            while weights and time.monotonic() < end:
                yield by_weight(dice, weights), dice.uniform(0, 2 * self.mean_pause)

    async def strike(self, fault: Fault) -> None:
        self.note(fault.__name__)
        if await fault():
            self.history.faults[fault.__name__] += 1

    async def upset_store(self, until: float) -> None:
        """One fault at a time: each once, however long that takes, and then by weight. Copies get slower
        as the store grows, and so come more rarely, and not just before the end."""
        dice = random.Random(f"store {self.seed}")
        chosen = matching(self.names, self.to_store)
        took: dict[Fault, float] = {}
        ended_at: dict[Fault, float] = {}

        async def strike_timed(fault: Fault) -> None:
            began = time.monotonic()
            await self.strike(fault)
            self.note(f"{fault.__name__} is over")
            ended_at[fault] = time.monotonic()
            took[fault] = ended_at[fault] - began

        def is_due(fault: Fault) -> bool:
            return ended_at[fault] + REST * took[fault] < time.monotonic() < until - 4 * took[fault]

        await asyncio.sleep(1)
        for fault in chosen:
            await strike_timed(fault)
        while time.monotonic() + (pause := dice.uniform(0, 2 * STORE_PAUSE)) < until:
            await asyncio.sleep(pause)
            if due := {fault: weight for fault, weight in chosen.items() if is_due(fault)}:
                await strike_timed(by_weight(dice, due))

    async def run(self, until: float) -> None:
        """Returns with every server up again, and with the usual settings."""
        suppliers = asyncio.create_task(self.upset_suppliers())
        async with asyncio.TaskGroup() as faults:
            faults.create_task(self.upset_store(until))
            for fault, pause in self.schedule(until):
                await asyncio.sleep(pause)
                faults.create_task(self.strike(fault))
            await asyncio.sleep(until - time.monotonic())
        suppliers.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await suppliers
        await self.soothe_suppliers()
        self.cluster.proxy.armed = []
