"""The limits of `taskwell work`, which gets the same cap on memory as a worker of the daemon."""

import contextlib
import fcntl
import subprocess
from collections.abc import Iterator
from pathlib import Path

from . import Failure
from .capped import MEMORY_CAP, MIB, memory_of
from .processes import environment, scratch_folder
from .scene import Scene, new_scene


@contextlib.contextmanager
def working(
    program: Path, scene: Scene, queue: str, concurrency: int, script: str
) -> Iterator[subprocess.Popen[bytes]]:
    """Nobody reads its output meanwhile."""
    argv = ["prlimit", f"--as={MEMORY_CAP}", str(program), "work", queue, f"--concurrency={concurrency}",
            f"--url=http://127.0.0.1:{scene.daemon.port}", "--", "sh", "-c", script]
    with subprocess.Popen(argv, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as work:
        try:
            yield work
        finally:
            work.kill()


def many_jobs(program: Path, scene: Scene) -> None:
    for concurrency in 1001, 10_000:
        with working(program, scene, "many", concurrency, "true") as work:
            if work.wait(30) != 2:
                raise Failure(f"--concurrency={concurrency} was not refused")
    scene.submit(1100, queue="many")
    with scratch_folder() as folder, open(folder / "gate", "w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        with working(program, scene, "many", 1000, f"exec flock --shared '{gate.name}' true") as work:
            scene.wait_for(1000, "queue=many&state=Running")
            at_once = scene.count("queue=many&state=Running")
            fcntl.flock(gate, fcntl.LOCK_UN)
            scene.wait_for(1100, "queue=many&state=Succeeded")
            print(f"  1,100 jobs: {at_once:,} at once, peak {memory_of(work.pid):.0f} MiB", flush=True)
    if at_once != 1000:
        raise Failure("more than 1,000 jobs ran at once")


def much_output(program: Path, scene: Scene) -> None:
    scene.submit(8, queue="loud")
    write = f"head --bytes={10 * MIB} /dev/zero | tr '\\0' x"
    with working(program, scene, "loud", 8, f"{write}; {write} >&2") as work:
        scene.wait_for(8, "queue=loud&state=Succeeded")
        peak = memory_of(work.pid)
        work.terminate()
        output = work.communicate()[0]
    print(f"  8 jobs write 10 MiB to each stream, unread: {len(output) / MIB:.1f} MiB kept, "
          f"peak {peak:.0f} MiB", flush=True)
    if len(output) > 17 * MIB or b"dropped" not in output:  # 8 MiB being written, and 8 behind them
        raise Failure("the output was not dropped and counted")


def shifts(program: Path) -> None:
    with new_scene(program) as scene:
        many_jobs(program, scene)
        much_output(program, scene)
