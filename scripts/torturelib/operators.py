"""The people on call. Nothing that they do may make a record false, however often they repeat it."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

from .clients import Client
from .cluster import Cluster
from .drafts import TENANTS, first_try, number_of
from .history import CANCEL_ASKED, STRAGGLE, History
from .settings import MAX_ACTIVE


def attempts_of(task: Any) -> Any:
    return task.get("delivery", task).get("attempts", [])


def was_refused(task: Any) -> bool:
    return any(attempt.get("reason") == "rejected" for attempt in attempts_of(task))


def cannot_be_sent(task: Any) -> bool:
    """A dependent in doubt gets a cancel request in place of being skipped."""
    is_overdue = "expires_at" in task and datetime.fromisoformat(task["expires_at"]).timestamp() < time.time()
    return is_overdue or ("after" in task and task.get("cancel_requested", False))


class Operator(Client):
    async def listed(self, query: str) -> AsyncIterator[Any]:
        """A rewind makes the rest of a page worthless."""
        for tenant in TENANTS:
            rewinds = len(self.history.rewinds)
            page = await self.request(tenant, "GET", f"/tasks?{query}")
            for task in page.body.get("tasks", []):
                if len(self.history.rewinds) == rewinds and not task["id"].endswith("~notify"):
                    yield task

    def effects_of(self, task: Any) -> list[str]:
        """Looks in the supplier's records, or the command's."""
        ledgers = self.cluster.ledgers
        ledgers.catch_up()
        if task["kind"] in ("command", "job"):
            return ["it ran"] * ledgers.runs[task["id"]]
        return ledgers.orders.get(first_try(task["id"]), [])

    async def resolve(self, task: Any, action: str, numbered: bool = True, **fields: object) -> bool:
        if numbered:
            fields["attempt"] = max((attempt["number"] for attempt in attempts_of(task)), default=0)
        number = number_of(task["id"])
        body = json.dumps({"action": action} | fields)
        reply = await self.ask(number, "POST", f"/tasks/{task['id']}/resolve", body)
        self.history.expect(number, reply, 200, 409)
        if reply.status in (200, 409):
            done = f"forced {action}" if fields.get("force") else action
            self.history.decisions[reply.body["code"] if reply.status == 409 else done] += 1
        if action == "resend" and fields.get("force") and reply.status != 409:
            self.history.forced_until[task["id"]] = time.time() + STRAGGLE * (reply.status != 200)
        return reply.status == 200


class Meddler(Operator):
    """Tries anything, but never with force, and closes no order that the supplier has."""

    async def meddle(self, task: Any) -> None:
        action = self.dice.choice(("query", "resend", "abandon", "reject", "cancel"))
        if action == "cancel":
            await self.cancel(number_of(task["id"]))
        elif action in ("query", "resend") or not self.effects_of(task):
            rewinds = len(self.history.rewinds)
            for _ in range(self.dice.choice((1, 2))):
                if len(self.history.rewinds) == rewinds:
                    await self.resolve(task, action, numbered=action in ("abandon", "reject"))

    async def operate(self, over: asyncio.Event) -> None:
        while not over.is_set():
            await asyncio.sleep(0.25)
            status = await self.request("shop", "GET", "/status")
            if status.status == 200 and max(status.body["active"], len(status.body["slots"])) > MAX_ACTIVE:
                self.history.violate("too many tasks were active", str(status.body))
            async for task in self.listed("state=Unknown&kind=deliver&limit=20"):
                if "~" not in task["id"] and self.dice.random() < 0.1:
                    await self.meddle(task)


class Reconciler(Operator):
    """Settles what needs a person as the manual says: by the supplier's records and the application's."""

    def __init__(self, cluster: Cluster, history: History, seed: int, index: int) -> None:
        super().__init__(cluster, history, seed, index)
        self.resent: dict[str, tuple[Any, int]] = {}  # each task as it was, and the count of rewinds then

    def is_quiet(self, task: Any) -> bool:
        """Whether nothing can still be on its way."""
        sends = [attempt for attempt in attempts_of(task) if attempt["action"] in ("send", "run")]
        moments = [datetime.fromisoformat(send["started_at"]).timestamp() for send in sends]
        moments += [rewind.ended_at for rewind in self.history.rewinds]
        return all(moment < time.time() - STRAGGLE for moment in moments)

    async def resend(self, task: Any) -> None:
        rewinds = len(self.history.rewinds)
        if await self.resolve(task, "resend", force=True):
            self.resent[task["id"]] = task, rewinds
            if self.dice.random() < 0.1:
                await self.repeat_resend(task["id"])

    async def repeat_resend(self, task_id: str) -> None:
        """As from an old browser tab or a script. Not if the store may have forgotten the first."""
        task, rewinds = self.resent[task_id]
        if not self.history.backup and len(self.history.rewinds) == rewinds:
            if await self.resolve(task, "resend", numbered=self.dice.random() < 0.5, force=True):
                self.history.violate("a repeated forced resend was obeyed", task_id)

    async def settle(self, task: Any) -> None:
        number = number_of(task["id"])
        rewinds = len(self.history.rewinds)
        if task["id"] in self.resent:
            await self.repeat_resend(task["id"])
            del self.resent[task["id"]]
        elif effects := self.effects_of(task):
            await self.resolve(task, "confirm", reference=effects[-1])
        elif not self.is_quiet(task):
            return
        elif was_refused(task) or first_try(task["id"]) in self.cluster.ledgers.declined:
            await self.resolve(task, "reject", force=True)  # a refusal leaves earlier sends in doubt
        elif cannot_be_sent(task):
            await self.resolve(task, "abandon", force=True)
        elif "~" in task["id"] or not self.history.flags[number] & CANCEL_ASKED:
            await self.resend(task)
        elif await self.cancel(number) and len(self.history.rewinds) == rewinds:
            await self.resolve(task, "abandon", force=True)

    async def settle_all(self, query: str) -> None:
        async for task in self.listed(f"needs_person=true&{query}"):
            await self.settle(task)

    async def operate(self, over: asyncio.Event) -> None:
        while not over.is_set():
            await asyncio.sleep(0.5)
            await self.settle_all("reason=restored&limit=100")
            await self.settle_all("limit=10")
