"""One run from start to verdict: load and faults, then calm, then the audit."""

import asyncio
import contextlib
import json
import signal
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .audit import WITNESSES, Audit
from .clients import load
from .faults import Faults
from .history import History
from .servers import MAX_ACTIVE, Cluster, Daemon, within
from .wire import Connection

LONGEST_CALM = 90
WORK_IS_LEFT = """
SELECT true FROM taskwell.task
 WHERE finished_at IS NULL AND (due_at IS NOT NULL OR detour IS DISTINCT FROM 'Unknown') LIMIT 1"""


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


async def calm_down(cluster: Cluster) -> None:
    async def is_calm() -> bool:
        await asyncio.sleep(0.4)
        return not await cluster.postgres.sql(WORK_IS_LEFT)

    await asyncio.sleep(1)  # for a statement that the proxy still holds
    await within(LONGEST_CALM, is_calm)


async def count_slots(daemon: Daemon, history: History) -> None:
    """An idle daemon must take exactly as many endless tasks as it has slots."""
    with contextlib.closing(Connection(daemon.port, patience=20)) as connection:

        async def is_idle() -> bool:
            status = await connection.get("/status")
            return (
                status.status == 200 and status.body["active"] == 0 and await daemon.answers("/readyz") == 200
            )

        await within(10, is_idle)
        statuses = []
        for index in range(MAX_ACTIVE + 1):
            draft = {"id": f"probe-{daemon.home.name}-{index}", "kind": "wait", "text": "endless"}
            statuses.append((await connection.post("/tasks", json.dumps(draft))).status)
    if statuses != [202] * MAX_ACTIVE + [503]:
        history.violate("slots were leaked or gained", f"{daemon.home.name} answered {statuses}")


def show(title: str, counts: Counter[str]) -> None:
    print(f"{title}: " + ", ".join(f"{name} {count:,}" for name, count in counts.most_common()))


async def run(plan: Plan) -> bool:
    history = History()
    with contextlib.closing(Cluster(plan.folder, plan.daemon, plan.stub)) as cluster:
        await cluster.start(WITNESSES)
        faults = Faults(cluster, history, plan.seed)
        until = time.monotonic() + plan.seconds
        progress = asyncio.create_task(show_progress(history, faults))
        await asyncio.gather(load(cluster, history, plan.seed, plan.rate, until), faults.run(until))
        progress.cancel()

        await calm_down(cluster)
        for daemon in cluster.daemons:
            await count_slots(daemon, history)
        for daemon in cluster.daemons:
            if (status := await daemon.end(signal.SIGTERM)) != 0:
                history.violate("a stop failed", f"{daemon.home.name} gave status {status}")
        audit = Audit(cluster, history)
        audit.run()

    show("faults", faults.counts + Counter({"connections cut": cluster.proxy.cuts}))
    show("answers to submits", history.answers)
    show("found", audit.figures)
    for promise, evidence in history.violations.items():
        print(
            f"VIOLATED {len(evidence):,} times: {promise}",
            *(line[:600] for line in evidence[:5]),
            sep="\n    ",
        )
    total = sum(map(len, history.violations.values()))
    print(f"{len(audit.states):,} tasks, {kills(faults):,} kills, {total:,} violations")
    return total == 0
