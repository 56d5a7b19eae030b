import contextlib
import logging
import threading
import unittest
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Any

from support import client, eventually, lossy, unique

from taskwell import Client, Job, NoRetry, RawJSON, TaskwellError, Worker

logging.disable()


@contextlib.contextmanager
def working(function: Callable[[Job], object], through: Client = client, **options: Any) -> Iterator[str]:
    """Yields the name of a new queue."""
    worker, queue = Worker(through), unique()
    worker.queue(queue, **options)(function)
    with ThreadPoolExecutor() as threads:
        run = threads.submit(worker.run)
        try:
            yield queue
        finally:
            worker.stop()
            run.result()


def outcome(queue: str, payload: object = None, **fields: Any) -> dict[str, Any]:
    return client.wait(client.enqueue(queue, payload, **fields), timeout=20)


class Workers(unittest.TestCase):
    def test_what_the_function_returns_is_the_result(self) -> None:
        async def later() -> str:
            return "awaited"

        def function(job: Job) -> object:
            returns = {"text": "a\0b", "async": later, "inputs": job.inputs, "set": {1}, "long": "x" * 2**21}
            value = returns.get(job.labels.get("returns", ""), job.payload)
            return value() if callable(value) else value

        with working(function) as queue:
            exact = outcome(queue, [2**70, Decimal("1.10")])
            self.assertEqual(exact["result"], "[1180591620717411303424,1.10]")
            self.assertNotIn("result", outcome(queue))
            self.assertEqual(outcome(queue, labels={"returns": "text"})["result"], "a\ufffdb")
            self.assertEqual(outcome(queue, labels={"returns": "async"})["result"], "awaited")
            self.assertIn("1.10", outcome(queue, labels={"returns": "inputs"}, after=[exact["id"]])["result"])
            for unfit in "set", "long":
                task = outcome(queue, labels={"returns": unfit}, idempotent=True)
                self.assertEqual((task["state"], list(task["progress"])), ("Succeeded", ["result_dropped"]))

    def test_what_it_raises_is_a_failure(self) -> None:
        def function(job: Job) -> None:
            raise (NoRetry if job.payload else SystemExit)(f"run {job.attempt} \ud800")

        with working(function) as queue:
            retried, final = (outcome(queue, stop, retry_schedule=["1ms"]) for stop in (False, True))
        self.assertEqual(retried["error"], {"code": "job_failed", "message": "SystemExit: run 2 ?"})
        self.assertIn("NoRetry: run 1", final["error"]["message"])

    def test_it_renews_the_lease_shows_progress_and_passes_on_a_cancel(self) -> None:
        def function(job: Job) -> None:
            for step in range(200):
                job.progress({"step": step})
                job.check(wait=0.1)

        with working(function, lease=1) as queue:
            id = client.enqueue(queue)
            eventually(lambda: client.get(id).get("progress", {"step": 0})["step"] >= 18)
            client.cancel(id)
            task = client.wait(id)
        self.assertEqual((task["state"], len(task["attempts"])), ("Cancelled", 1))

    def test_lost_replies_neither_strand_nor_repeat_a_job(self) -> None:
        together, runs = threading.Barrier(4, timeout=20), []

        def function(job: Job) -> None:
            runs.append(job.id)
            together.wait()

        with working(function, lossy, concurrency=4) as queue:
            ids = [result["id"] for result in client.batch([{"kind": "job", "queue": queue}] * 4)]
            self.assertEqual({client.wait(id, 20)["state"] for id in ids}, {"Succeeded"})
        self.assertCountEqual(runs, ids)

    def test_a_report_that_is_refused_spoils_no_other(self) -> None:
        together = threading.Barrier(3, timeout=20)

        def function(job: Job) -> str:
            together.wait()
            job.progress(RawJSON("[" * job.payload["depth"] + "]" * job.payload["depth"]))
            return "x" * int(job.payload["size"])

        with working(function, lossy, concurrency=3) as queue:
            payloads = [{"depth": depth, "size": size} for depth, size in ((32, 1), (1, 100_000), (65, 1))]
            ids = [client.enqueue(queue, payload) for payload in payloads]
            good, large, deep = (client.wait(id, 20) for id in ids)
        self.assertEqual(good["result"], "x")
        self.assertEqual((large["state"], list(large["progress"])), ("Succeeded", ["result_dropped"]))
        self.assertIn("32 deep", deep["error"]["message"])

    def test_a_wrong_token_ends_the_run(self) -> None:
        worker = Worker(Client(token="wrong"))
        worker.queue("q")(print)
        with self.assertRaisesRegex(TaskwellError, "unauthorized"):
            worker.run()
