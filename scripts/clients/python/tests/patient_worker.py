"""For test/system/packages.c: each job notes its run, and lasts until it is told to end or is interrupted."""

from pathlib import Path

from taskwell import Job, Worker

worker = Worker()


@worker.queue("q", concurrency=2, lease=2)
def wait(job: Job) -> str:
    with open("runs", "a") as runs:
        print(job.id, file=runs)
    while not Path("go").exists():
        if job.interrupted.wait(0.02):
            Path("interrupted").touch()
            break
    return "done"


worker.run()
