"""An application that submits many jobs, and workers that take them, stall, and die with them in hand."""

import asyncio
import json
import time
from typing import Any

from .clients import Application, Client
from .drafts import QUEUES, TENANTS, id_of, number_of, plain_draft, tenant_of

LEASE = 1
USUAL, HURRIED = (100, 1.0), (300, 0.1)  # how many jobs a batch has, and the pause before it
WAIT = "Prefer: wait=1\r\n"


class Employer(Application):
    async def employ(self, tasks: int, seconds: float, over: asyncio.Event) -> None:
        """Hurries while the store is too small to have that many tasks after that time."""
        began = time.monotonic()
        while not over.is_set():
            is_behind = self.history.stored < tasks * min(1, (time.monotonic() - began) / seconds)
            size, pause = HURRIED if is_behind else USUAL
            await asyncio.sleep(pause)
            tenant = self.dice.choice(TENANTS)
            numbers = [self.history.new_task(tenant) for _ in range(size)]
            for number in numbers:
                draft = plain_draft(id_of(number), f"job/{self.dice.choice(QUEUES)}", self.dice)
                self.history.composed[number] = json.dumps(draft)
            while numbers := await self.try_batch(tenant, numbers):
                self.change_sides()
                await asyncio.sleep(0.1)


class JobWorker(Client):
    """A run is a mark in the ledger, made as soon as the job is in hand."""

    async def take(self, tenant: str, queue: str) -> list[Any]:
        """It mostly repeats a take that failed, and else leaves its jobs to lapse."""
        take = {"max": self.dice.choice((1, 10, 100)), "lease": LEASE, "id": self.dice.randbytes(8).hex()}
        while True:
            reply = await self.request(tenant, "POST", f"/queues/{queue}/take", json.dumps(take), WAIT)
            if reply.status == 200:
                return list(reply.body["jobs"])
            await asyncio.sleep(0.1)
            if self.dice.random() < 0.2:
                return []

    def run(self, tenant: str, job: Any) -> dict[str, object]:
        ledgers = self.cluster.ledgers
        ledgers.runs[job["id"]] += 1
        if tenant_of(number_of(job["id"])) != tenant:
            self.history.violate("a job went to another tenant", str(job))
        for parent, result in job.get("inputs", {}).items():
            ledgers.catch_up()
            if result not in ledgers.orders.get(parent, []):
                self.history.violate("a job got the wrong inputs", str(job))
        report = {"id": job["id"], "token": job["token"]}
        if self.dice.random() < 0.03:
            self.history.failed_jobs.add(job["id"])
            return report | {"state": "Failed", "message": "as it sometimes does"}
        return report | {"state": "Succeeded", "result": f"done:{job['id']}"}

    def note(self, report: dict[str, object], result: Any) -> None:
        self.history.reports[result.get("code", str(report["state"]))] += 1
        number = number_of(result["id"])
        if result["status"] not in (200, 404, 409, 503):
            self.history.violate("a request got a wrong answer", f"{report} {result}")
        elif result["status"] == 200 and report["state"] == "Succeeded" and result["id"] == id_of(number):
            self.history.saw(number, report, 0)

    async def report(self, tenant: str, queue: str, reports: list[dict[str, object]]) -> None:
        while reports:
            body = json.dumps({"reports": reports})
            reply = await self.request(tenant, "POST", f"/queues/{queue}/report", body)
            if reply.status == 200:
                answers = list(zip(reports, reply.body["results"], strict=True))
                for report, result in answers:
                    self.note(report, result)
                reports = [report for report, result in answers if result["status"] == 503]
            await asyncio.sleep(0.1 * bool(reports))

    async def work(self, tenant: str, queue: str) -> None:
        """Until it is cancelled."""
        while True:
            jobs = await self.take(tenant, queue)
            lot = self.dice.random() if jobs else 1
            if lot < 0.02:  # it dies part of the way through, and another process takes its place
                for job in jobs[: self.dice.randrange(len(jobs) + 1)]:
                    self.run(tenant, job)
                self.history.reports["deaths"] += 1
                self.close()
                continue
            reports = [self.run(tenant, job) for job in jobs]
            if lot < 0.04:
                await asyncio.sleep(self.dice.uniform(0.5, 2.5) * LEASE)
            if lot < 0.1:
                running = [{"id": job["id"], "token": job["token"], "state": "Running"} for job in jobs]
                await self.report(tenant, queue, running)
            for _ in range(1 + (0.1 < lot < 0.15)):
                await self.report(tenant, queue, reports)
