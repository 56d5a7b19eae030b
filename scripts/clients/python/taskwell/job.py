"""A job as its function sees it, and what the function's end is reported as."""

import asyncio
import inspect
import logging
import threading
import traceback
from collections.abc import Callable
from typing import Any

from .errors import Cancelled, NoRetry
from .exact_json import RawJSON, decode, encode

MAX_PROGRESS, MAX_MESSAGE, MAX_RESULT = 1 << 10, 4 << 10, 1 << 20
MAX_PROGRESS_DEPTH = 32

log = logging.getLogger("taskwell")


def depth_of(value: object) -> int:
    inner = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(depth_of, inner), default=0) if isinstance(inner, list) else 0


class Job:
    def __init__(self, queue: str, taken: dict[str, Any]) -> None:
        self.queue = queue
        self.id: str = taken["id"]
        self.attempt: int = taken["attempt"]
        self.payload: Any = taken.get("payload")
        self.labels: dict[str, str] = taken.get("labels", {})
        self.inputs: dict[str, str | None] = taken.get("inputs", {})
        self.traceparent: str | None = taken.get("traceparent")
        self.interrupted = threading.Event()  # a cancel was requested, or the lease is lost
        self._progress: RawJSON | None = None

    def progress(self, value: object) -> None:
        """Shows any JSON of up to 1 KiB on the task, within about a second."""
        data = encode(value)
        if len(data) > MAX_PROGRESS:
            raise ValueError(f"progress has {len(data)} bytes, and may have {MAX_PROGRESS}")
        if depth_of(decode(data)) > MAX_PROGRESS_DEPTH:
            raise ValueError(f"progress may nest {MAX_PROGRESS_DEPTH} deep")
        self._progress = RawJSON(data.decode())

    def check(self, wait: float = 0) -> None:
        """Raises Cancelled if the job is interrupted now, or within `wait` seconds."""
        if self.interrupted.wait(wait):
            raise Cancelled


Handler = Callable[[Job], object]


def success(job: Job, value: object) -> dict[str, Any]:
    """The work is done, so a result that cannot be stored must not get it done again."""
    if value is None:
        return {"state": "Succeeded"}
    try:
        data = value.encode() if isinstance(value, str) else encode(value)
        if len(data) > MAX_RESULT:
            raise ValueError(f"it has {len(data)} bytes, and may have {MAX_RESULT}")
    except Exception as error:
        log.error("job %r succeeded, but its result is dropped: %s", job.id, error)
        return {"state": "Succeeded", "progress": {"result_dropped": str(error)[:200]}}
    return {"state": "Succeeded", "result": data.decode()}


def perform(handler: Handler, job: Job) -> dict[str, Any]:
    """Returns the members of its last report."""
    try:
        value = handler(job)
        if inspect.iscoroutine(value):
            value = asyncio.run(value)
    except Cancelled:
        return {"state": "Cancelled"}
    except BaseException as error:
        log.exception("job %r failed", job.id)
        text = "".join(traceback.format_exception_only(type(error), error)).strip()[:MAX_MESSAGE]
        message = text.encode(errors="replace").decode()
        return {"state": "Failed", "message": message, "retry": False if isinstance(error, NoRetry) else None}
    return success(job, value)
