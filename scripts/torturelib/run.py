"""One run from start to verdict: load and faults, then calm, then the audit."""

import asyncio
import contextlib
import json
import signal
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .audit import Audit
from .clients import Application
from .cluster import Cluster
from .faults import Faults
from .history import History
from .operators import Meddler, Reconciler
from .servers import Daemon, within
from .settings import GUESTS, MAX_ACTIVE, RESERVE
from .wire import Connection
from .witnesses import WITNESSES

APPLICATIONS = 48
LONGEST_CALM = 90
WORK_IS_LEFT = """
SELECT true FROM taskwell.task
 WHERE finished_at IS NULL AND (due_at IS NOT NULL OR state <> 'Unknown' OR reason = 'restored') LIMIT 1"""

# A rewind can lose a resume.
STILL_PAUSED = """
SELECT CASE kind WHEN 'command' THEN '/commands/' ELSE '/suppliers/' END || name
  FROM taskwell.target WHERE paused"""


@dataclass
class Plan:
    folder: Path
    daemon: Path
    stub: Path
    seed: int
    seconds: float
    rate: float


async def show_progress(history: History, faults: Faults) -> None:
    while True:
        await asyncio.sleep(60)
        print(f"{time.strftime('%T')} {len(history.flags):,} tasks, {kills(faults):,} kills", flush=True)


def kills(faults: Faults) -> int:
    return faults.counts["kill_worker"] + faults.counts["kill_master"]


async def torment(plan: Plan, cluster: Cluster, history: History, faults: Faults) -> None:
    over = asyncio.Event()
    applications = [Application(cluster, history, plan.seed, index) for index in range(APPLICATIONS)]
    meddler = Meddler(cluster, history, plan.seed, APPLICATIONS)
    reconciler = Reconciler(cluster, history, plan.seed, APPLICATIONS + 1)
    async with asyncio.TaskGroup() as load:
        for application in applications:
            load.create_task(application.apply(plan.rate, over))
        load.create_task(meddler.operate(over))
        load.create_task(reconciler.operate(over))
        progress = load.create_task(show_progress(history, faults))
        await faults.run(time.monotonic() + plan.seconds)
        progress.cancel()
        over.set()
    for client in (*applications, meddler, reconciler):
        client.close()


async def calm_down(cluster: Cluster, reconciler: Reconciler) -> None:
    async def is_calm() -> bool:
        await asyncio.sleep(0.4)
        for target in (await cluster.postgres.sql(STILL_PAUSED)).split():
            await cluster.insist(f"{target}/resume")
        await reconciler.settle_all("reason=restored&limit=1000")
        return not await cluster.postgres.sql(WORK_IS_LEFT)

    await asyncio.sleep(1)  # for a statement that the proxy still holds
    with contextlib.closing(reconciler):
        await within(LONGEST_CALM, is_calm)


async def count_slots(daemon: Daemon, history: History) -> None:
    """An idle daemon must take exactly as many endless tasks as it has slots. The reserve takes a lane for
    each."""
    with contextlib.closing(Connection(daemon.port, patience=20)) as connection:

        async def is_idle() -> bool:
            status = await connection.get("/status")
            return (
                status.status == 200 and status.body["active"] == 0 and await daemon.answers("/readyz") == 200
            )

        await within(10, is_idle)
        statuses = []
        for index, tenant in enumerate(["shop"] * (MAX_ACTIVE - RESERVE) + GUESTS):
            draft = {"id": f"probe-{daemon.home.name}-{index}", "kind": "wait", "text": "endless"}
            reply = await connection.request("POST", "/tasks", json.dumps(draft), tenant=tenant)
            statuses.append(reply.status)
    if statuses != [202] * MAX_ACTIVE + [503]:
        history.violate("slots were leaked or gained", f"{daemon.home.name} answered {statuses}")


def show(title: str, counts: Counter[str]) -> None:
    print(f"{title}: " + ", ".join(f"{name} {count:,}" for name, count in counts.most_common()))


async def run(plan: Plan) -> bool:
    history = History()
    with contextlib.closing(Cluster(plan.folder, plan.daemon, plan.stub)) as cluster:
        await cluster.start(WITNESSES)
        faults = Faults(cluster, history, plan.seed)
        await torment(plan, cluster, history, faults)
        await calm_down(cluster, Reconciler(cluster, history, plan.seed, APPLICATIONS + 1))
        for daemon in cluster.daemons:
            await count_slots(daemon, history)
        for daemon in cluster.daemons:
            if (status := await daemon.end(signal.SIGTERM)) != 0:
                history.violate("a stop failed", f"{daemon.home.name} gave status {status}")
        audit = Audit(cluster, history)
        audit.run()

    show("faults", faults.counts + Counter({"connections cut": cluster.proxy.cuts}))
    show("answers to submits", history.answers)
    show("answers to operators", history.decisions)
    show("found", audit.figures)
    for promise, evidence in history.violations.items():
        print(
            f"VIOLATED {len(evidence):,} times: {promise}",
            *(line[:600] for line in evidence[:5]),
            sep="\n    ",
        )
    total = sum(map(len, history.violations.values()))
    print(f"{len(audit.lives):,} tasks, {kills(faults):,} kills, {total:,} violations")
    return total == 0
