"""JSON in which no number is rounded."""

import json
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn

MARK = secrets.token_hex(16)
MARKED = re.compile(f'"{MARK}([0-9]+)"')


def refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


@dataclass(frozen=True)
class RawJSON:
    """One JSON value that is sent just as it is written."""

    text: str

    def __post_init__(self) -> None:
        json.loads(self.text, parse_int=str, parse_constant=refuse_constant)


def encode(value: object) -> bytes:
    pieces: list[str] = []

    # The json module cannot write text as it is, so a mark holds the place.
    def mark(item: object) -> str:
        if not isinstance(item, (Decimal, RawJSON)):
            raise TypeError(f"{type(item).__name__} has no form in JSON")
        if isinstance(item, Decimal) and not item.is_finite():
            refuse_constant(str(item))
        pieces.append(item.text if isinstance(item, RawJSON) else str(item))
        return f"{MARK}{len(pieces) - 1}"

    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=mark)
    return (MARKED.sub(lambda found: pieces[int(found[1])], text) if pieces else text).encode()


def or_raw(convert: Callable[[str], object]) -> Callable[[str], object]:
    def parse(text: str) -> object:
        try:
            return convert(text)
        except (ValueError, ArithmeticError):  # thousands of digits, or a vast exponent
            return RawJSON(text)

    return parse


DECODER = json.JSONDecoder(parse_float=Decimal)
SLOW_DECODER = json.JSONDecoder(parse_int=or_raw(int), parse_float=or_raw(Decimal))


def decode(data: bytes) -> Any:
    text = data.decode()
    try:
        return DECODER.decode(text)
    except (ValueError, ArithmeticError):
        return SLOW_DECODER.decode(text)
