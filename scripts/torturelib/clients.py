"""The load: applications that submit, resubmit, read and cancel, and an operator who never uses force."""

import asyncio
import json
import random
import time

from .drafts import altered, draft_of, id_of, number_of
from .history import ACCEPTED, CANCEL_ASKED, RETRY_ACCEPTED, RETRY_ASKED, History
from .servers import MAX_ACTIVE, Cluster, SqlError
from .wire import UNANSWERED, Connection, Reply

APPLICATIONS = 48
BURST = 0.1  # tasks come in bursts this far apart, which fill the slots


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

    def connection(self) -> Connection:
        if self.dice.random() < 0.1:
            self.change_sides()
        return self.connections[self.side]

    async def ask(self, number: int, method: str, path: str, body: str = "", headers: str = "") -> Reply:
        ending_before = self.history.endings[number]
        reply = await self.connection().request(method, path, body, headers)
        if reply.status in (200, 202) and reply.body["id"] == id_of(number):
            self.history.saw(number, reply.body, ending_before)
        elif reply.status <= UNANSWERED:
            self.change_sides()
        return reply

    async def submit(self, number: int) -> bool:
        """Tries again after a failure, but sometimes walks away, leaving the daemon to keep its word."""
        draft = draft_of(self.seed, number)
        while True:
            path = "/tasks?when_full=queue" if self.dice.random() < 0.3 else "/tasks"
            wait = "Prefer: wait=1\r\n" if self.dice.random() < 0.05 else ""
            reply = await self.ask(number, "POST", path, draft, wait)
            if self.history.submitted(number, reply.status, reply.body.get("code")):
                return True
            if self.dice.random() < 0.15:
                return False
            self.change_sides()
            await asyncio.sleep(self.dice.uniform(0.02, 0.3))

    async def submit_batch(self, numbers: list[int]) -> None:
        reply = await self.connection().post("/batch", "\n".join(draft_of(self.seed, n) for n in numbers))
        failure = {"status": reply.status, "code": reply.body.get("code")}
        for number, result in zip(numbers, reply.body.get("results", [failure] * len(numbers)), strict=True):
            if not self.history.submitted(number, result["status"], result.get("code")):
                await self.submit(number)

    async def submit_by_sql(self, numbers: list[int]) -> None:
        commits = self.dice.random() < 0.7
        calls = "".join(f"SELECT taskwell.submit('{draft_of(self.seed, n)}', 'shop');" for n in numbers)
        try:
            await self.cluster.postgres.sql(f"BEGIN; {calls} {'COMMIT' if commits else 'ROLLBACK'}")
            status = 202
        except SqlError:
            status = UNANSWERED
        for number in numbers if commits else ():
            self.history.submitted(number, status, None)

    async def read(self, number: int) -> None:
        self.history.expect(number, await self.ask(number, "GET", f"/tasks/{id_of(number)}"), 200)

    async def cancel(self, number: int) -> None:
        self.history.flags[number] |= CANCEL_ASKED
        self.history.expect(number, await self.ask(number, "POST", f"/tasks/{id_of(number)}/cancel"), 200)

    async def retry(self, number: int) -> None:
        self.history.flags[number] |= RETRY_ASKED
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
        elif lot < 0.23:
            await self.submit(number)
        elif lot < 0.24:
            conflict = await self.connection().post("/tasks", altered(draft_of(self.seed, number)))
            self.history.expect(number, conflict, 409)
        elif lot < 0.26:
            await self.retry(number)

    async def apply(self, rate: float, until: float) -> None:
        began = time.monotonic()
        while (now := time.monotonic()) < until:
            if len(self.history.flags) > rate * BURST * ((now - began) // BURST + 1):
                await asyncio.sleep(BURST - (now - began) % BURST)
                continue
            lot = self.dice.random()
            numbers = [self.history.new_task() for _ in range(20 if lot < 0.03 else 1)]
            if lot < 0.002:
                await self.submit_by_sql(numbers)
            elif lot < 0.03:
                await self.submit_batch(numbers)
            else:
                await self.submit(numbers[0])
            await self.revisit(numbers[0])
            await self.revisit(max(0, numbers[0] - self.dice.randrange(3000)))

    async def operate(self, until: float) -> None:
        """Without force, nothing that an operator may do to an Unknown task can make a record false."""
        while time.monotonic() < until:
            await asyncio.sleep(0.25)
            status = await self.connection().get("/status")
            if status.status == 200 and max(status.body["active"], len(status.body["slots"])) > MAX_ACTIVE:
                self.history.violate("too many tasks were active", str(status.body))

            page = await self.connection().get("/tasks?state=Unknown&kind=deliver&limit=20")
            for task in page.body.get("tasks", []):
                if "~" in task["id"] or self.dice.random() > 0.1:
                    continue
                number = number_of(task["id"])
                action = self.dice.choice(("query", "resend", "abandon", "cancel"))
                if action == "cancel":
                    await self.cancel(number)
                    continue
                reply = await self.ask(
                    number, "POST", f"/tasks/{task['id']}/resolve", json.dumps({"action": action})
                )
                self.history.expect(number, reply, 200, 409)


async def load(cluster: Cluster, history: History, seed: int, rate: float, until: float) -> None:
    operator, *applications = clients = [Client(cluster, history, seed, i) for i in range(APPLICATIONS + 1)]
    await asyncio.gather(operator.operate(until), *(client.apply(rate, until) for client in applications))
    for client in clients:
        for connection in client.connections:
            connection.close()
