"""For scripts/bench/clients: `work QUEUE CONCURRENCY`, or `submit QUEUE AT_ONCE BATCH_SIZE SECONDS`."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import taskwell


def submit(queue: str, at_once: int, size: int, seconds: int) -> None:
    client, began = taskwell.Client(), time.monotonic()
    draft = {"kind": "job", "queue": queue, "payload": {"order": 1042}}

    def keep_submitting(_: int) -> int:
        count = 0
        while time.monotonic() - began < seconds:
            if size == 1:
                client.enqueue(queue, draft["payload"])
            else:
                client.batch([draft] * size)
            count += size
        return count

    with ThreadPoolExecutor(at_once) as threads:
        print([sum(threads.map(keep_submitting, range(at_once))), time.monotonic() - began])


def work(queue: str, concurrency: int) -> None:
    worker = taskwell.Worker()
    worker.queue(queue, concurrency=concurrency)(lambda job: None)
    worker.run()


if __name__ == "__main__":
    if sys.argv[1] == "work":
        work(sys.argv[2], int(sys.argv[3]))
    else:
        submit(sys.argv[2], *map(int, sys.argv[3:]))
