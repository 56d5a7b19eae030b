"""Runs a function for each job of some queues, until it is told to stop."""

import contextlib
import inspect
import signal
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from .client import Client
from .errors import TaskwellError
from .job import Handler
from .shift import Shift
from .transport import path_of

Function = TypeVar("Function", bound=Handler)

TICK = 0.2
SIGNAL_ECHO = 1.0  # wrappers pass on a signal that the whole group got too


class Worker:
    def __init__(self, client: Client | None = None) -> None:
        self._client = client or Client()
        self._queues: dict[str, tuple[Handler, int, float]] = {}
        self._stopped_at: float | None = None

    def queue(self, name: str, *, concurrency: int = 1, lease: float = 30) -> Callable[[Function], Function]:
        """Decorates the function for that queue. It runs on `concurrency` threads. `lease` is in seconds."""
        if not isinstance(name, str):
            raise TypeError('name the queue, as in @worker.queue("mail")')
        if not (1 <= concurrency <= 1000 and 1 <= lease <= 3600):
            raise ValueError("concurrency must be from 1 to 1000, and lease from 1 to 3600 seconds")
        path_of(name)

        def add(handler: Function) -> Function:
            if name in self._queues:
                raise ValueError(f"queue {name!r} has a function already")
            if inspect.isgeneratorfunction(handler) or inspect.isasyncgenfunction(handler):
                raise TypeError("a job's function may not yield, since calling it would run nothing")
            self._queues[name] = handler, concurrency, lease
            return handler

        return add

    def stop(self) -> None:
        """Makes run() finish the jobs that it has, and return. Any thread may call it."""
        self._stopped_at = self._stopped_at or time.monotonic()

    def run(self) -> None:
        """On the main thread, SIGTERM and SIGINT call stop(), and a second one has its usual effect.

        Raises TaskwellError if the daemon refuses the worker, or cannot be told how a job ended.
        """
        if not self._queues:
            raise ValueError("the worker has no queue")
        shifts = [Shift(self._client._transport, name, *rest) for name, rest in self._queues.items()]
        try:
            self._supervise(shifts)
        finally:
            unreported = [job_id for shift in shifts for job_id in shift.close()]
        for shift in shifts:
            if shift.refusal:
                raise shift.refusal
        if unreported:
            raise TaskwellError(503, "unreported", f"the daemon was not told how jobs {unreported} ended")

    def _supervise(self, shifts: list[Shift]) -> None:
        with contextlib.ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():
                for number in signal.SIGTERM, signal.SIGINT:
                    handlers.callback(signal.signal, number, signal.signal(number, lambda *_: self.stop()))
            for shift in shifts:
                shift.start()
            while not all([shift.is_over(self._client.retry_for) for shift in shifts]):
                if any(shift.refusal for shift in shifts):
                    self.stop()
                if self._stopped_at:
                    for shift in shifts:
                        shift.stop()
                    if time.monotonic() - self._stopped_at > SIGNAL_ECHO:
                        handlers.close()
                time.sleep(TICK)
