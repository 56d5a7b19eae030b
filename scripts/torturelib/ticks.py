"""Schedules that tick each second while they are put again, paused and resumed, and what they promised."""

import asyncio
import itertools
import json
import time
from collections import defaultdict

from .clients import Client
from .drafts import TENANTS, id_of, number_of, plain_draft, tenant_of, tick_of
from .history import MAY_EXIST
from .record import Record, Row
from .servers import within

LANES = ("deliver/forgets", "deliver/silent", "command/once", "job/once", "echo", "wait")
SKIPPING = "wait"  # it outlasts the period
ALL_TICKED_SINCE = """
SELECT min(date_part('epoch', coalesce(greatest(last_tick, last_skipped), 'epoch'))) FROM taskwell.schedule"""


class Timekeeper(Client):
    """A schedule is named as a task would be, so that its ticks' ids tell their tenant."""

    def compose(self, tenant: str, lane: str) -> None:
        number = self.history.new_task(tenant)
        self.history.flags[number] |= MAY_EXIST
        draft = plain_draft("{id}", lane, self.dice)
        task = {name: value for name, value in draft.items() if name not in ("id", "order_id")}
        self.history.composed[number] = json.dumps(task | ({"for": "1300ms"} if lane == SKIPPING else {}))
        self.history.schedules[number] = "skip" if lane == SKIPPING else "allow"

    async def call(self, number: int, method: str, action: str = "") -> int:
        task, overlap = json.loads(self.draft(number)), self.history.schedules[number]
        body = json.dumps({"every": "1s", "task": task, "overlap": overlap}) if method == "PUT" else ""
        return (await self.ask(number, method, f"/schedules/{id_of(number)}{action}", body)).status

    async def insist(self, number: int, method: str, *statuses: int) -> None:
        async def is_done() -> bool:
            return await self.call(number, method) in statuses

        if not await within(20, is_done):
            raise RuntimeError(f"could not {method} the schedule {id_of(number)}")

    async def begin(self) -> None:
        for tenant, lane in itertools.product(TENANTS, LANES):
            self.compose(tenant, lane)
        for number in self.history.schedules:
            await self.insist(number, "PUT", 200, 201)

    async def operate(self, over: asyncio.Event) -> None:
        while not over.is_set():
            await asyncio.sleep(0.1)
            number = self.dice.choice(list(self.history.schedules))
            if self.dice.random() < 0.2:
                await self.call(number, "POST", "/pause")
            if await self.call(number, "PUT") == 201:
                self.history.violate("a schedule was lost", id_of(number))

    async def end(self) -> None:
        """Each must still tick."""
        for number in self.history.schedules:
            await self.insist(number, "PUT", 200)
        since = time.time()

        async def all_ticked() -> bool:
            return float(await self.cluster.postgres.sql(ALL_TICKED_SINCE) or 0) > since - 1

        if not await within(10, all_ticked):
            rows = await self.cluster.postgres.sql("SELECT name, next_tick FROM taskwell.schedule")
            self.history.violate("a schedule stopped ticking", rows)
        for number in self.history.schedules:
            await self.insist(number, "DELETE", 200, 404)


def was_withdrawn(record: Record, row: Row) -> bool:
    """Whether each daemon's settings have at some time lacked what it needs."""
    names = tenant_of(number_of(row.id)), row.lane.partition("/")[2]
    return all(lacked.intersection(names) for lacked in record.evidence.lacked)


def check_tick(record: Record, row: Row, tick: float) -> None:
    life = record.life(row.id)
    if not tick <= life.created_at < tick + 1:
        record.violate("a tick was made early, or was not the latest", str(row))
    if max(len(record.ledgers.orders.get(row.id, [])), record.ledgers.runs[row.id]) > 1:
        record.violate("a tick took effect twice", str(row))
    if any(tick < rewind.ended_at < life.created_at for rewind in record.history.rewinds):
        record.figures["ticks due before a rewind"] += 1
        if row.is_unrepeatable() and not life.was_held:
            record.violate("a tick that was due before a rewind was not held", str(row))
    if row.error_code == "invalid_task" and not was_withdrawn(record, row):
        record.violate("a tick failed although a daemon allowed it", str(row))


def audit_ticks(record: Record) -> None:
    made: dict[int, list[str]] = defaultdict(list)
    for row in record.rows():
        if tick := tick_of(row.id):
            made[number_of(row.id)].append(row.id)
            record.figures["ticks"] += 1
            check_tick(record, row, tick)
    for number, overlap in record.history.schedules.items():
        for first, second in itertools.pairwise(sorted(made[number]) if overlap == "skip" else ()):
            if record.life(second).taken_at < record.life(first).finished_at:
                record.violate("a tick overlapped the last", f"{first}, {second}")
