"""The promises of events, their deliveries and replays."""

import itertools
import math
from collections import defaultdict

from .drafts import number_of
from .endpoints import ENDPOINTS, FICKLE, Arrivals, audience_of
from .history import CANCEL_ASKED, STRAGGLE
from .record import Life, Record, Row


def check_replayed(record: Record, event: str, deliveries: list[Life], arrivals: Arrivals) -> None:
    """For an event that the fickle endpoint must get."""
    served_at = min((life.finished_at for life in deliveries if life.state == "Succeeded"), default=math.inf)
    if math.inf in (served_at, arrivals.accepted_at):
        record.violate("a replay left out an event", f"{event} {deliveries}")
    if any(life.created_at > served_at + STRAGGLE for life in deliveries):
        record.violate("a replay repeated an event that had arrived", f"{event} {deliveries}")


def check_event(record: Record, row: Row, made: set[str]) -> None:
    """A disabled endpoint is passed by."""
    audience = audience_of(record.history.composed[number_of(row.id)])
    if made not in (audience, audience - {FICKLE}) or row.result != str(len(made)):
        record.violate("an event lacks a delivery, or has one too many", f"{row} {made}")


def check_deliveries(record: Record) -> None:
    made: dict[str, set[str]] = defaultdict(set)
    deliveries: dict[tuple[str, str], list[Life]] = defaultdict(list)
    for task_id, life in record.lives.items():
        event, _, ending = task_id.partition("~to~")
        if ending:
            name, _, replay = ending.partition("~")
            deliveries[event, name].append(life)
            if not replay:
                made[event].add(name)
            record.figures["replayed" if replay else "webhooks"] += 1
            arrivals = record.evidence.arrivals.get((event, name), Arrivals())
            if name != FICKLE and (life.state != "Succeeded" or arrivals.accepted_at == math.inf):
                record.violate("an event did not reach its endpoint", f"{task_id} {life}")
    for row in record.rows():
        if row.lane == "event" and row.state != "Cancelled" and row.id not in record.history.replays:
            check_event(record, row, made[row.id])
            if FICKLE in audience_of(record.history.composed[number_of(row.id)]):
                arrivals = record.evidence.arrivals.get((row.id, FICKLE), Arrivals())
                check_replayed(record, row.id, deliveries[row.id, FICKLE], arrivals)
    for (event, name), arrivals in record.evidence.arrivals.items():
        if not deliveries[event, name] and not record.was_rewound(event):
            record.violate("there is an effect without a task", f"{event} at {name}")
        if len(arrivals.webhook_ids) > 1 + len(record.losses(event)):
            record.violate("an event came under two webhook-ids", f"{event} at {name} {arrivals}")


def check_order(record: Record, first: str, second: str) -> None:
    """The first must have been accepted before the second arrives, unless it was lost or cancelled."""
    if record.life(first).state != "Succeeded" or record.losses(first):
        return
    if record.history.flags[number_of(first)] & CANCEL_ASKED:
        return
    for name in ENDPOINTS.keys() - {FICKLE}:
        earlier, later = (record.evidence.arrivals.get((event, name)) for event in (first, second))
        if earlier and later and later.first_at < earlier.accepted_at:
            record.violate("events arrived out of sequence", f"{first} {earlier}, {second} {later} at {name}")


def audit_endpoints(record: Record) -> None:
    check_deliveries(record)
    for line in record.history.lines:
        for first, second in itertools.combinations(line, 2):
            check_order(record, first, second)
