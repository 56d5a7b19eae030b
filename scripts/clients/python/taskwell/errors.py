"""What the package raises, and what a job's function may raise."""

from typing import Any


class TaskwellError(Exception):
    """A refusal by the daemon, or no answer from it. Programs match on `code`."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status, self.code, self.detail = status, code, detail
        self.in_doubt = False  # a try may have taken effect
        self.drafts: list[dict[str, Any]] = []  # of a submit or a batch, with their ids: safe to send again
        self.results: list[dict[str, Any]] = []  # of a batch: one for each draft that got an answer

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"

    @property
    def is_temporary(self) -> bool:
        return self.status >= 500 or self.status in (408, 429)


class NoRetry(Exception):
    """Fails the job for good, whatever its retry_schedule says."""


class Cancelled(BaseException):
    """Ends the job as Cancelled. Like KeyboardInterrupt, it passes through `except Exception`."""
