"""For scripts/bench/clients: the seconds to submit, read and work off JOBS with the payload in FILE."""

import json
import sys
import time
from pathlib import Path

import taskwell

QUEUE = "large-python"


def main(count: int, payload: object) -> None:
    client, worker, seconds = taskwell.Client(), taskwell.Worker(), {}

    began = time.monotonic()
    ids = [client.enqueue(QUEUE, payload) for _ in range(count)]
    seconds["submit"] = time.monotonic() - began

    began = time.monotonic()
    for id in ids:
        client.get(id)
    seconds["get"] = time.monotonic() - began

    @worker.queue(QUEUE)
    def run(job: taskwell.Job) -> None:
        ids.remove(job.id)
        if not ids:
            seconds["job"] = time.monotonic() - began
            worker.stop()

    began = time.monotonic()
    worker.run()
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(int(sys.argv[1]), json.loads(Path(sys.argv[2]).read_bytes()))
