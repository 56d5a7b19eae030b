"""Submits tasks to a taskwell daemon, and works on its jobs."""

from .client import Client
from .drafts import Draft, submit_in
from .errors import Cancelled, NoRetry, TaskwellError
from .exact_json import RawJSON
from .job import Job
from .worker import Worker

__all__ = [
    "Cancelled",
    "Client",
    "Draft",
    "Job",
    "NoRetry",
    "RawJSON",
    "TaskwellError",
    "Worker",
    "submit_in",
]
