"""Makes a draft ready to send, over HTTP or in SQL."""

import inspect
import uuid
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, Protocol

from .exact_json import encode

Draft = Mapping[str, Any]


def spelt(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{-(-value // timedelta(milliseconds=1))}ms"
    return [spelt(item) for item in value] if isinstance(value, (list, tuple)) else value


def with_times_spelt(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value if name == "payload" else spelt(value) for name, value in fields.items()}


def completed(draft: Draft) -> dict[str, Any]:
    """A copy that has an id. One that is None stays so, to be refused: the caller meant to give one."""
    copy = with_times_spelt(draft)
    if "id" not in copy:
        copy["id"] = str(uuid.uuid4())
    return copy


class Cursor(Protocol):
    def execute(self, query: Any, parameters: Any, /) -> object:
        ...


def submit_in(cursor: Cursor, draft: Draft, *, tenant: str) -> str:
    """Queues the task inside the cursor's transaction, and returns its id."""
    if inspect.iscoroutinefunction(cursor.execute):
        raise TypeError("submit_in takes no async cursor; call taskwell.submit in your own SQL")
    whole = completed(draft)
    cursor.execute("SELECT taskwell.submit(%s::text::json, %s::text)", (encode(whole).decode(), tenant))
    return str(whole["id"])
