"""What the benchmarks share."""

import http.client
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

BENCH = Path(__file__).resolve().parents[1]
PROGRAM = BENCH.parents[1] / "build" / "taskwell"


class Failure(Exception):
    """A measurement that could not be made, or whose counts do not add up."""


class Refusal(Failure):
    """A 503."""


TROUBLES = Failure, OSError, http.client.HTTPException


def run_main(main: Callable[[], int | None]) -> NoReturn:
    try:
        sys.exit(main())
    except TROUBLES as error:
        sys.exit(f"{sys.argv[0]}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
