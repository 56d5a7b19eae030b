"""The daemon's API. Each call is repeated after a failure, in a way that cannot do its work twice."""

import base64
import math
import os
import random
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, TypeVar

from .drafts import Draft, completed, with_times_spelt
from .errors import TaskwellError
from .exact_json import encode
from .transport import Transport, path_of

Object = dict[str, Any]
Result = TypeVar("Result")

BATCH_DRAFTS, BATCH_BYTES = 1000, 16 << 20
LONGEST_WAIT = 30


def in_batches(lines: list[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for line in lines:
        if batch and (len(batch) == BATCH_DRAFTS or size + len(line) >= BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += len(line) + 1
    if batch:
        yield batch


def refusal_in(results: list[Object]) -> TaskwellError | None:
    refused = [result for result in results if result["status"] >= 400]
    if not refused:
        return None
    first = refused[0]
    detail = f"{len(refused)} of {len(results)} drafts were refused; the first, {first.get('id')!r}: "
    error = TaskwellError(first["status"], first["code"], detail + first.get("detail", ""))
    error.results = results
    return error


def filter_text(name: str, value: object) -> object:
    if value is None:
        raise TypeError(f"the filter {name!r} has no value")
    return "true" if value is True else value


class Client:
    """Arguments that are left out come from TASK_URL, TASK_TOKEN and TASK_CA_FILE. Threads may share one."""

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        tenant: str | None = None,
        ca_file: str | None = None,
        retry_for: float = 30,
    ) -> None:
        self.retry_for = retry_for
        self._transport = Transport(
            url or os.environ.get("TASK_URL") or "http://127.0.0.1:8080",
            (os.environ.get("TASK_TOKEN", "") if token is None else token).strip(),
            tenant,
            ca_file or os.environ.get("TASK_CA_FILE") or None,
        )

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _repeat(self, attempt: Callable[[bool], Result]) -> Result:
        """`attempt` is told whether an earlier try may have taken effect."""
        deadline, pause, in_doubt = None, 0.01, False
        while True:
            try:
                return attempt(in_doubt)
            except TaskwellError as error:
                in_doubt = error.in_doubt = in_doubt or error.in_doubt
                deadline = deadline or time.monotonic() + self.retry_for
                if not error.is_temporary or time.monotonic() + pause > deadline:
                    raise
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 3, 1)

    def _call(self, method: str, path: str, body: object = None, query: Object | None = None) -> Object:
        data = None if body is None else encode(body)
        return self._repeat(lambda _: self._transport.send(method, path, data, query))

    def _pages(self, collection: str, filters: Object) -> Iterator[Object]:
        query = {name: filter_text(name, value) for name, value in with_times_spelt(filters).items()}
        while True:
            page = self._call("GET", path_of(collection), query=query)
            yield from page[collection]
            if not page.get("next"):
                return
            query["cursor"] = page["next"]

    def _create(self, path: str, draft: Draft, query: Object | None = None) -> Object:
        whole = completed(draft)
        try:
            return self._call("POST", path, whole, query)
        except TaskwellError as error:
            error.drafts = [whole]
            raise

    # ---- tasks

    def submit(self, draft: Draft) -> Object:
        """Returns the task once it is committed. A draft without an id gets a random one."""
        return self._create("/tasks", draft, {"when_full": "queue"})

    def enqueue(self, queue: str, payload: object = None, **fields: Any) -> str:
        """Submits a job, and returns its id. `fields` are a draft's, such as id, delay or idempotent."""
        return str(self.submit({"kind": "job", "queue": queue, "payload": payload, **fields})["id"])

    def publish(self, type: str, payload: object, **fields: Any) -> str:
        """The same for an event."""
        return str(self.submit({"kind": "event", "type": type, "payload": payload, **fields})["id"])

    def batch(self, drafts: Iterable[Draft], *, atomic: bool = False) -> list[Object]:
        """Returns a result for each draft. If any was refused it raises, once the others are stored."""
        whole = [completed(draft) for draft in drafts]
        lines = [encode(draft) for draft in whole]
        results: list[Object] = []

        def attempt(_: bool) -> list[Object]:
            reply = self._transport.send("POST", "/batch", body, {"atomic": "true"} if atomic else None)
            answers: list[Object] = reply["results"]
            if busy := refusal_in([answer for answer in answers if answer["status"] >= 500]):
                busy.results, busy.in_doubt = answers, True
                raise busy
            return answers

        try:
            for part in [lines] if atomic and lines else in_batches(lines):
                body = b"\n".join(part)
                results += self._repeat(attempt)
        except TaskwellError as error:
            error.drafts, error.results = whole, results + error.results
            raise
        if refusal := refusal_in(results):
            refusal.drafts = whole
            raise refusal
        return results

    def get(self, id: str) -> Object:
        return self._call("GET", path_of("tasks", id))

    def wait(self, id: str, timeout: float = math.inf) -> Object:
        """Returns the task once it is finished or Unknown, so check its state. Else raises TimeoutError."""
        path, deadline = path_of("tasks", id), time.monotonic() + timeout
        while True:
            began = time.monotonic()
            wait = int(max(0, min(deadline - began, LONGEST_WAIT)))
            task = self._repeat(lambda _: self._transport.send("GET", path, wait=wait))
            if task["state"] not in ("Queued", "Running"):
                return task
            if time.monotonic() >= deadline:
                raise TimeoutError(f"task {id!r} is still {task['state']} after {timeout} s")
            time.sleep(max(0, min(began + 0.1, deadline) - time.monotonic()))

    def cancel(self, id: str) -> Object:
        """Returns the task as it truly is, which may be finished or still running."""
        return self._call("POST", path_of("tasks", id, "cancel"))

    def tasks(self, **filters: Any) -> Iterator[Object]:
        """All that pass the filters of GET /tasks, newest first."""
        return self._pages("tasks", filters)

    # ---- endpoints

    def put_endpoint(self, name: str, url: str, **fields: Any) -> Object:
        """Makes or replaces it. A new one comes back with its `secret`."""
        path, body = path_of("endpoints", name), encode(with_times_spelt({"url": url, **fields}))
        endpoint, in_doubt = self._repeat(lambda doubt: (self._transport.send("PUT", path, body), doubt))
        lost_secret = in_doubt and "secret" not in endpoint
        return {**endpoint, "secret": self.endpoint_secret(name)} if lost_secret else endpoint

    def get_endpoint(self, name: str) -> Object:
        return self._call("GET", path_of("endpoints", name))

    def endpoints(self, **filters: Any) -> Iterator[Object]:
        return self._pages("endpoints", filters)

    def delete_endpoint(self, name: str) -> None:
        try:
            self._call("DELETE", path_of("endpoints", name))
        except TaskwellError as error:
            if not (error.code == "not_found" and error.in_doubt):
                raise

    def endpoint_secret(self, name: str) -> str:
        return str(self._call("GET", path_of("endpoints", name, "secret"))["secret"])

    def rotate_secret(self, name: str, **fields: Any) -> str:
        """Returns the new secret. It is made here, so that a repeat does not rotate twice."""
        secret = fields.pop("secret", None) or "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        body = with_times_spelt({"secret": secret, **fields})
        return str(self._call("POST", path_of("endpoints", name, "rotate"), body)["secret"])

    def pause_endpoint(self, name: str) -> Object:
        return self._call("POST", path_of("endpoints", name, "pause"))

    def resume_endpoint(self, name: str) -> Object:
        return self._call("POST", path_of("endpoints", name, "resume"))

    def replay(self, name: str, since: datetime | str, **fields: Any) -> Object:
        """Returns the task that sends the endpoint the events that it has missed."""
        return self._create(path_of("endpoints", name, "replay"), {"since": since, **fields})

    def test_endpoint(self, name: str, **fields: Any) -> Object:
        """Returns an event that goes to this endpoint alone."""
        return self._create(path_of("endpoints", name, "test"), fields)
