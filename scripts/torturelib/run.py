"""One run up to its audit: load and faults, and then calm."""

import asyncio
import contextlib
import itertools
import json
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .callbacks import Caller
from .clients import Application, Client, Pace
from .cluster import Cluster
from .drafts import QUEUES, TENANTS
from .endpoints import Mender, Publisher, Receiver
from .evidence import Evidence
from .faults import Faults
from .flows import Shopper
from .history import History, say
from .jobs import Employer, JobWorker
from .operators import Meddler, Reconciler
from .postgres import SqlError
from .servers import Daemon, within
from .settings import GUESTS, MAX_ACTIVE, RESERVE
from .ticks import Timekeeper
from .wire import Connection
from .witnesses import WITNESSES

AnyClient = TypeVar("AnyClient", bound=Client)

APPLICATIONS = 48
SHOPPERS = 4
PUBLISHERS = 2
CALLERS = 4
THREADS = 100  # each waits for a program, and a client's may wait for a lock
LONGEST_CALM = 90
COUNT_DUE = "SET lock_timeout = '1s'; SELECT count(*) FROM taskwell.ready"
WORK_IS_LEFT = """
SELECT true FROM taskwell.task t
 WHERE finished_at IS NULL AND (due_at IS NOT NULL OR state <> 'Unknown' OR reason = 'restored')
   AND (NOT EXISTS (SELECT FROM taskwell.blocked b WHERE b.id = t.id AND b.tenant = t.tenant)
        OR (state = 'Queued' AND deadline IS NOT NULL))
UNION ALL SELECT true FROM taskwell.review LIMIT 1"""


@dataclass
class Plan:
    folder: Path
    daemon: Path
    stub: Path
    seed: int
    seconds: float
    rate: float
    tasks: int
    job_workers: int
    fault_pause: float
    faults: re.Pattern[str]


class Cast:
    """Makes the clients, each with dice of its own, and closes them."""

    def __init__(self, cluster: Cluster, history: History, seed: int) -> None:
        self.cluster, self.history, self.seed = cluster, history, seed
        self.clients: list[Client] = []

    def new(self, role: type[AnyClient]) -> AnyClient:
        client = role(self.cluster, self.history, self.seed, len(self.clients))
        self.clients.append(client)
        return client

    def close(self) -> None:
        for client in self.clients:
            client.close()


async def count_due(cluster: Cluster) -> str:
    try:
        return f"{int(await cluster.postgres.sql(COUNT_DUE)):,} due"
    except SqlError:
        return "the store is away"


async def show_progress(plan: Plan, cluster: Cluster, history: History) -> None:
    began = time.monotonic()
    for minutes in itertools.count(1):
        await asyncio.sleep(began + 60 * minutes - time.monotonic())
        tasks, kills, scale = history.stored, history.count_kills(), plan.seconds / 60 / minutes
        say(
            f"{tasks:,} tasks, {kills:,} kills (on course for {tasks * scale:,.0f} and {kills * scale:,.0f}),"
            f" {await count_due(cluster)}, {len(history.rewinds)} rewinds,"
            f" {shutil.disk_usage(plan.folder).free >> 30} GiB free, {history.count_violations()} violations"
        )


async def torment(plan: Plan, cast: Cast, receiver: Receiver, faults: Faults) -> None:
    over = asyncio.Event()
    pace = Pace(plan.rate)
    timekeeper = cast.new(Timekeeper)
    await asyncio.gather(timekeeper.begin(), cast.new(Publisher).begin(receiver))
    async with asyncio.TaskGroup() as load:
        for _ in range(APPLICATIONS):
            load.create_task(cast.new(Application).apply(pace, over))
        for _ in range(SHOPPERS):
            load.create_task(cast.new(Shopper).shop(over))
        for _ in range(PUBLISHERS):
            load.create_task(cast.new(Publisher).publish(receiver, over))
        load.create_task(cast.new(Employer).employ(plan.tasks, plan.seconds, over))
        load.create_task(cast.new(Mender).mend(over))
        load.create_task(cast.new(Meddler).operate(over))
        load.create_task(cast.new(Reconciler).operate(over))
        load.create_task(timekeeper.operate(over))
        progress = load.create_task(show_progress(plan, cast.cluster, cast.history))
        await faults.run(time.monotonic() + plan.seconds)
        progress.cancel()
        over.set()
    receiver.is_fickle = False
    await timekeeper.end()


async def calm_down(cluster: Cluster, reconciler: Reconciler, mender: Mender, patience: float) -> None:
    async def is_calm() -> bool:
        await asyncio.sleep(0.4)
        await cluster.resume_all()
        await reconciler.settle_all("reason=restored&limit=1000")
        return not await cluster.postgres.sql(WORK_IS_LEFT) and await mender.has_replayed_all()

    await asyncio.sleep(1)  # for a statement that the proxy still holds
    if not await within(patience, is_calm):
        say("some work is still left")


async def torment_and_calm(plan: Plan, cast: Cast, receiver: Receiver, faults: Faults) -> None:
    """Jobs' workers, callbacks and customers' endpoints serve through both."""
    async with await receiver.start(), asyncio.TaskGroup() as serving:
        posts = itertools.islice(itertools.cycle(itertools.product(TENANTS, QUEUES)), plan.job_workers)
        workers = [serving.create_task(cast.new(JobWorker).work(tenant, queue)) for tenant, queue in posts]
        workers += [serving.create_task(cast.new(Caller).call_back()) for _ in range(CALLERS)]
        await torment(plan, cast, receiver, faults)
        say("the faults are over")
        patience = LONGEST_CALM + plan.seconds / 20
        await calm_down(cast.cluster, cast.new(Reconciler), cast.new(Mender), patience)
        for worker in workers:
            worker.cancel()
    await faults.store.check_rewinds("after the last fault of the store")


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


def collect(cluster: Cluster, history: History, receiver: Receiver) -> Evidence:
    cluster.ledgers.catch_up()
    history.faults["connections cut"] = cluster.proxy.cuts
    lacked = [set(daemon.settings.lacked_until) for daemon in cluster.daemons]
    logs = [path for daemon in cluster.daemons for path in (daemon.log, daemon.output)]
    return Evidence(history, cluster.ledgers, receiver.arrivals, lacked, logs, cluster.postgres.home)


async def run(plan: Plan) -> None:
    """Leaves its evidence in the folder."""
    history = History()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
    with contextlib.closing(Cluster(plan.folder, plan.daemon, plan.stub)) as cluster:
        await cluster.start(WITNESSES)
        faults = Faults(cluster, history, plan.seed, plan.fault_pause, plan.faults)
        receiver = Receiver(history, plan.seed)
        with contextlib.closing(Cast(cluster, history, plan.seed)) as cast:
            await torment_and_calm(plan, cast, receiver, faults)
        for daemon in cluster.daemons:
            await count_slots(daemon, history)
        for daemon in cluster.daemons:
            await faults.stop(daemon)
        collect(cluster, history, receiver).save(plan.folder)
        await cluster.postgres.end(signal.SIGINT)
