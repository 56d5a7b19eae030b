"""test/system/packages.c runs these checks. It starts a daemon, and names it in the environment."""

import os
import time
import uuid
from collections.abc import Callable

from taskwell import Client

client = Client()
lossy = Client(os.environ["LOSSY_URL"])  # loses the first reply to every request


def unique() -> str:
    return uuid.uuid4().hex


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
