"""Applications that submit, resubmit, read, cancel and retry."""

import asyncio
import contextlib
import random
import time
from collections.abc import Iterator

from .cluster import Cluster
from .drafts import TENANTS, altered, draft_of, id_of, targets_of, tenant_of
from .history import ACCEPTED, CANCEL_ASKED, RETRY_ACCEPTED, RETRY_ASKED, History
from .postgres import SqlError
from .wire import UNANSWERED, Connection, Reply

BURST = 0.1  # tasks come in bursts this far apart, which fill the slots
CATCH_UP = 3  # how many seconds of an outage are made up for
LACKING = Reply(503, {"code": "lacking"})  # stands for a refusal that the daemon's settings account for


class Pace:
    """Shared by the applications."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.next_at = time.monotonic()

    async def admit(self, tasks: int) -> None:
        now = time.monotonic()
        due_at = max(self.next_at, now - CATCH_UP)
        self.next_at = due_at + tasks / self.rate
        await asyncio.sleep(due_at - due_at % BURST - now)


class Client:
    def __init__(self, cluster: Cluster, history: History, seed: int, index: int) -> None:
        self.cluster = cluster
        self.history = history
        self.seed = seed
        self.dice = random.Random(f"client {seed} {index}")
        self.connections = [Connection(daemon.port) for daemon in cluster.daemons]
        self.side = index % 2
        self.roams = index % 4 < 2  # the others keep their daemon busy while these wait on a frozen one

    def change_sides(self) -> None:
        self.side ^= self.roams

    def close(self) -> None:
        for connection in self.connections:
            connection.close()

    def draft(self, number: int) -> str:
        return self.history.composed.get(number) or draft_of(self.seed, number)

    def is_lacking(self, status: int, number: int, since: float) -> bool:
        names = {401: [tenant_of(number)], 403: targets_of(self.draft(number))}.get(status, [])
        return any(self.cluster.daemons[self.side].settings.may_have_lacked(name, since) for name in names)

    async def request(self, tenant: str, method: str, path: str, body: str = "", headers: str = "") -> Reply:
        """An answer that crosses a rewind may be from either store, so it counts as none."""
        if self.dice.random() < 0.1:
            self.change_sides()
        rewinds = len(self.history.rewinds)
        reply = await self.connections[self.side].request(method, path, body, headers, tenant)
        if len(self.history.rewinds) != rewinds:
            reply = Reply(UNANSWERED, {})
        if reply.status <= UNANSWERED:
            self.change_sides()
        return reply

    async def ask(self, number: int, method: str, path: str, body: str = "", headers: str = "") -> Reply:
        """A request about one task, or one derived from it."""
        began = time.monotonic()
        ending_before = self.history.endings[number]
        was_accepted = self.history.flags[number] & ACCEPTED
        reply = await self.request(tenant_of(number), method, path, body, headers)
        if reply.status in (200, 202) and reply.body.get("id") == id_of(number):
            self.history.saw(number, reply.body, ending_before)
        elif reply.status == 404 and was_accepted:
            self.history.violate("an accepted task could not be found", id_of(number))
        elif reply.status in (401, 403) and self.is_lacking(reply.status, number, began):
            return LACKING
        return reply

    async def cancel(self, number: int) -> bool:
        self.history.flags[number] |= CANCEL_ASKED
        reply = await self.ask(number, "POST", f"/tasks/{id_of(number)}/cancel")
        self.history.expect(number, reply, 200)
        return reply.status == 200


class Application(Client):
    @contextlib.contextmanager
    def offering(self, *ids: str) -> Iterator[None]:
        """A request that crosses a rewind may make its tasks on both sides of it."""
        self.history.offered.update(ids)
        yield
        self.history.offered.update(ids)

    async def submit(self, number: int) -> bool:
        """Tries again after a failure, but sometimes walks away, leaving the daemon to keep its word."""
        draft = self.draft(number)
        while True:
            path = "/tasks?when_full=queue" if self.dice.random() < 0.3 else "/tasks"
            wait = "Prefer: wait=1\r\n" if self.dice.random() < 0.05 else ""
            with self.offering(id_of(number)):
                reply = await self.ask(number, "POST", path, draft, wait)
            if self.history.submitted(number, reply.status, reply.body.get("code")):
                return True
            if self.dice.random() < 0.15:
                return False
            self.change_sides()
            await asyncio.sleep(self.dice.uniform(0.02, 0.3))

    async def try_batch(self, tenant: str, numbers: list[int]) -> list[int]:
        """Returns those that it did not get accepted."""
        began = time.monotonic()
        drafts = "\n".join(self.draft(number) for number in numbers)
        with self.offering(*map(id_of, numbers)):
            reply = await self.request(tenant, "POST", "/batch", drafts)
        failure = {"status": reply.status, "code": reply.body.get("code")}
        refused = []
        for number, result in zip(numbers, reply.body.get("results", [failure] * len(numbers)), strict=True):
            if result["status"] in (401, 403) and self.is_lacking(result["status"], number, began):
                result |= LACKING.body
            if not self.history.submitted(number, result["status"], result.get("code")):
                refused.append(number)
        return refused

    async def submit_by_sql(self, numbers: list[int]) -> bool:
        """Says whether they are known to be committed."""
        commits = self.dice.random() < 0.7
        rewinds = len(self.history.rewinds)
        calls = "".join(
            f"SELECT taskwell.submit('{self.draft(n)}', '{tenant_of(n)}');" for n in numbers
        )
        with self.offering(*map(id_of, numbers if commits else ())):
            try:
                ending = "COMMIT" if commits else "ROLLBACK"
                await self.cluster.postgres.sql(f"BEGIN; SET LOCAL lock_timeout = '2s'; {calls} {ending}")
                status = 202 if len(self.history.rewinds) == rewinds else UNANSWERED
            except SqlError:
                status = UNANSWERED
        for number in numbers if commits else ():
            self.history.submitted(number, status, None)
        return commits and status == 202

    async def read(self, number: int) -> None:
        self.history.expect(number, await self.ask(number, "GET", f"/tasks/{id_of(number)}"), 200)

    async def retry(self, number: int) -> None:
        self.history.flags[number] |= RETRY_ASKED
        with self.offering(f"{id_of(number)}~retry"):
            reply = await self.ask(number, "POST", f"/tasks/{id_of(number)}/retry")
        self.history.expect(number, reply, 200, 202, 409)
        if reply.status in (200, 202):
            self.history.flags[number] |= RETRY_ACCEPTED

    async def revisit(self, number: int) -> None:
        if not self.history.flags[number] & ACCEPTED:
            return
        lot = self.dice.random()
        if lot < 0.12:
            await self.read(number)
        elif lot < 0.19:
            await self.cancel(number)
            await self.read(number)
        elif lot < 0.24 and number in self.history.composed:
            return  # by itself it might lack its parents, or the rest of its batch
        elif lot < 0.23:
            await self.submit(number)
        elif lot < 0.24 and self.history.is_lasting(number):
            conflict = await self.ask(number, "POST", "/tasks", altered(self.draft(number)))
            self.history.expect(number, conflict, 409)
        elif lot < 0.26 and '"kind": "event"' not in self.draft(number):
            await self.retry(number)

    async def apply(self, pace: Pace, over: asyncio.Event) -> None:
        while not over.is_set():
            lot = self.dice.random()
            count = 20 if lot < 0.03 else 1
            await pace.admit(count)
            numbers = [self.history.new_task() for _ in range(count)]
            if lot < 0.002:
                await self.submit_by_sql(numbers)
            elif lot < 0.03:
                for tenant in TENANTS:
                    own = [number for number in numbers if tenant_of(number) == tenant]
                    for number in await self.try_batch(tenant, own):
                        await self.submit(number)
            else:
                await self.submit(numbers[0])
            await self.revisit(numbers[0])
            await self.revisit(max(0, numbers[0] - self.dice.randrange(3000)))
