"""Works on one queue: a thread takes jobs, some run them, and one reports and renews.

At most one take and one report are under way. Each is repeated until the daemon answers it.
"""

import os
import socket
import threading
import time
import uuid
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from .errors import TaskwellError
from .exact_json import encode
from .job import Handler, Job, log, perform
from .transport import Transport, path_of

TAKE_WAIT = 20
RETRY_PAUSE = 0.5
LAST_CALL = 3.0  # for a take or a report, when stopping
MOST_REPORTS, REPORTS_SIZE = 1000, 4 << 20
UNFIT = 400, 413  # as a proxy may find a report, for its size
BARE = {"result": None, "message": None, "progress": {"result_dropped": "its report was refused"}}


@dataclass(eq=False)
class Holding:
    job: Job
    token: str
    renew_at: float
    outcome: dict[str, Any] | None = None
    alone: bool = False  # a request with its report was refused, so that goes by itself
    bare: bool = False  # that was refused too, so it leaves out what the function said

    def report(self) -> bytes:
        fields = {"id": self.job.id, "token": self.token, "progress": self.job._progress}
        return encode(fields | (self.outcome or {"state": "Running"}) | (BARE if self.bare else {}))


class Shift:
    def __init__(self, transport: Transport, queue: str, handler: Handler, concurrency: int, lease: float):
        self.queue, self.handler, self.concurrency, self.lease = queue, handler, concurrency, lease
        self.taker, self.reporter = transport.twin(), transport.twin()
        self.renewal = min(lease / 4, 1)  # a cancel comes with the answer to one
        self.patience = max(lease / 3, 10)
        self.taken: SimpleQueue[Holding | None] = SimpleQueue()

        self.lock = threading.Lock()
        self.may_take, self.may_report = threading.Condition(self.lock), threading.Condition(self.lock)
        self.held: list[Holding] = []  # those whose lease is ours
        self.running = 0
        self.taking = True  # until it has stopped, and no take may have got jobs
        self.waiting = False  # a take that asked to wait is under way
        self.stopping = self.closed = False
        self.active_at = 0.0  # the stop, or the end of the latest run
        self.failing_since: float | None = None
        self.complained = False
        self.refusal: TaskwellError | None = None

    def start(self) -> None:
        for work in self.keep_taking, self.keep_reporting, *[self.keep_running] * self.concurrency:
            threading.Thread(target=work, name=f"taskwell {self.queue}", daemon=True).start()

    def stop(self) -> None:
        """To be called every so often until it is over. A take has until the next call to answer."""
        with self.lock:
            if not self.stopping:
                self.stopping, self.active_at = True, time.monotonic()
            elif self.waiting:
                self.taker.interrupt()
            self.may_take.notify()

    def is_over(self, retry_for: float) -> bool:
        with self.lock:
            overdue = time.monotonic() - self.active_at > max(retry_for if self.held else 0, LAST_CALL)
            self.closed |= self.stopping and self.running == 0 and (overdue or not (self.held or self.taking))
            return self.closed

    def close(self) -> list[str]:
        """Returns the ids of the jobs that it could not report."""
        with self.lock:
            self.closed = True
            self.may_take.notify()
            self.may_report.notify()
        for transport in self.taker, self.reporter:
            transport.interrupt()
            transport.close()
        for _ in range(self.concurrency):
            self.taken.put(None)
        return [holding.job.id for holding in self.held]

    def ask(self, transport: Transport, action: str, body: bytes, wait: int = 0) -> Any:
        try:
            path = path_of("queues", self.queue, action)
            reply = transport.send("POST", path, body, wait=wait, patience=self.patience)
        except TaskwellError as error:
            self.failing_since = since = self.failing_since or time.monotonic()
            if action == "report" and error.status in UNFIT:
                raise
            if not error.is_temporary:
                self.refusal = error
            elif not self.complained and time.monotonic() - since >= 1:
                self.complained = True
                log.warning("%s; trying again", error.detail)
            raise
        self.failing_since, self.complained = None, False
        return reply

    # ---- taking

    def room(self) -> int:
        return self.concurrency - self.running if len(self.held) - self.running <= self.concurrency else 0

    def keep_taking(self) -> None:
        take = {"lease": f"{round(self.lease * 1000)}ms", "worker": f"{socket.gethostname()}:{os.getpid()}"}
        take_id, in_doubt = uuid.uuid4().hex, False
        while True:
            with self.lock:
                self.may_take.wait_for(lambda: self.room() or self.closed or (self.stopping and not in_doubt))
                if self.closed or (self.stopping and not in_doubt):
                    self.taking = False
                    return
                self.waiting, room, began = not self.stopping, self.room(), time.monotonic()
            # While stopping, it only asks for what a broken take may have got.
            body = encode({**take, "id": take_id, "max": room if self.waiting else 0})
            try:
                jobs = self.ask(self.taker, "take", body, TAKE_WAIT if self.waiting else 0)["jobs"]
                take_id, in_doubt = uuid.uuid4().hex, False
            except TaskwellError as error:
                jobs, in_doubt = [], in_doubt or error.in_doubt
            with self.lock:
                self.waiting = False
                self.hold(jobs)
                if not jobs and (in_doubt or not self.stopping):
                    self.may_take.wait(began + RETRY_PAUSE - time.monotonic())

    def hold(self, jobs: list[dict[str, Any]]) -> None:
        for taken in [] if self.closed else jobs:
            holding = Holding(Job(self.queue, taken), taken["token"], time.monotonic() + self.renewal)
            self.held.append(holding)
            self.running += 1
            self.taken.put(holding)

    def keep_running(self) -> None:
        while holding := self.taken.get():
            outcome = perform(self.handler, holding.job)
            with self.lock:
                holding.outcome, self.active_at = outcome, time.monotonic()
                self.running -= 1
                self.may_take.notify()
                self.may_report.notify()

    # ---- reporting

    def due(self) -> list[Holding]:
        now = time.monotonic()
        return [holding for holding in self.held if holding.outcome or holding.renew_at <= now]

    def keep_reporting(self) -> None:
        while not self.closed:
            sent: list[tuple[Holding, bool]] = []
            reports, size = [], 0
            with self.lock:
                for holding in self.may_report.wait_for(self.due, self.renewal / 4)[:MOST_REPORTS]:
                    if size < REPORTS_SIZE and not (sent and (holding.alone or sent[0][0].alone)):
                        sent.append((holding, holding.outcome is not None))
                        reports.append(holding.report())
                        size += len(reports[-1])
            if sent and not self.report(sent, b'{"reports":[%s]}' % b",".join(reports)):
                time.sleep(min(RETRY_PAUSE, self.renewal))

    def report(self, sent: list[tuple[Holding, bool]], body: bytes) -> bool:
        """Returns whether the daemon has dealt with them all."""
        try:
            results = self.ask(self.reporter, "report", body)["results"]
        except TaskwellError as error:
            if error.status not in UNFIT:
                return False
            for holding, _ in sent:
                holding.alone = True
            results = [{"status": error.status, "detail": error.detail}] if len(sent) == 1 else []
        released = set()
        for (holding, is_last), result in zip(sent, results):
            holding.alone = False
            if result["status"] >= 500 or (result["status"] in UNFIT and not is_last):
                holding.renew_at = time.monotonic() + self.renewal
                continue
            refused = result["status"] != 200
            if refused:
                log.warning("job %r could not be reported: %s", holding.job.id, result.get("detail"))
            if result["status"] in UNFIT and not holding.bare:
                holding.bare = True
                continue
            if refused or is_last:
                released.add(holding)
            if not is_last and (refused or result.get("cancel_requested")):
                holding.job.interrupted.set()
            holding.renew_at = time.monotonic() + self.renewal
        with self.lock:
            self.held = [holding for holding in self.held if holding not in released]
            self.may_take.notify()
        return all(result["status"] < 500 for result in results)
