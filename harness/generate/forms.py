"""The forms that text takes, such as JSON or a date, and how to tell a column's from its values or its name."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal
from uuid import UUID

Form = Literal["json", "json-array", "uuid", "datetime", "date", "time", "email", "url", "ip", "number"]

_TIME = r"\d\d:\d\d(:\d\d(\.\d+)?)?"
_LABEL = re.compile(r"[A-Za-z][\w.:/-]{0,63}")
_SHAPES: dict[Form, re.Pattern[str]] = {
    "uuid": re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.I),
    "datetime": re.compile(rf"\d{{4}}-\d\d-\d\d[T ]{_TIME} ?(Z|[+-]\d\d(:?\d\d)?)?( UTC)?"),
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "time": re.compile(_TIME),
    "email": re.compile(r"[^@\s]+@[^@\s]+\.\w+"),
    "url": re.compile(r"https?://\S+"),
    "ip": re.compile(r"\d{1,3}(\.\d{1,3}){3}"),
    "number": re.compile(r"-?\d+(\.\d+)?"),
}
# Searched for in a name's words, which are in lower case with an underscore between them.
_NAMES: dict[Form, str] = {
    "json": r"(^|_)json(_|$)|(^|_)(meta_?data|meta|payload|settings|config|options|properties|attributes|params)$",
    "uuid": r"(^|_)[ug]uid$",
    "datetime": r"_at$|(^|_)(timestamp|datetime|created|updated|modified|expires)$",
    "date": r"(^|_)(date|birthday|dob)$|_on$|^date_",
    "email": r"(^|_)e?_?mail(_address)?$",
    "url": r"(^|_)(url|uri|website|homepage|endpoint)$",
    "ip": r"(^|_)ip(_addr|_address)?$",
    "number": r"(^|_)(amount|price|quantity|count|zip|postal_code|phone)$",
}
_CALLS: dict[Form, str] = {
    "uuid": r"uuid",
    "date": r"current_date|curdate|^\(?date\(",
    "datetime": r"now|current_timestamp|localtimestamp",
    "json-array": r"json\w*_array",
    "json": r"json",
}


def has_form(form: Form, text: str) -> bool:
    if form in _SHAPES:
        return _SHAPES[form].fullmatch(text) is not None
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        return False
    return form == "json" or isinstance(parsed, list)


def is_a_label(text: str) -> bool:
    """One word, such as `paid` or `image/png`."""
    return _LABEL.fullmatch(text) is not None


def form_of_values(texts: Sequence[str]) -> Form | None:
    """The form that they all have."""
    forms: list[Form] = [*_SHAPES]
    if any(text.startswith(("{", "[", '"')) for text in texts):
        forms = ["json-array", "json"]
    for form in forms:
        if has_form(form, texts[0]) and all(has_form(form, text) for text in texts):
            return form
    return None


def form_of_call(default: str) -> Form | None:
    """Of a default that is computed."""
    return next((form for form, pattern in _CALLS.items() if re.search(pattern, default, re.I)), None)


@lru_cache(maxsize=2**14)
def form_of_name(name: str) -> Form | None:
    words = snake_case(name)
    return next((form for form, pattern in _NAMES.items() if re.search(pattern, words)), None)


@lru_cache(maxsize=2**14)
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[ -]", "_", name).lower()


def text_in(form: Form, number: int, moment: datetime, bits: int, like: str = "") -> str:
    """`number` makes it differ from others, and `bits` are random. `like` is a text whose spelling it follows."""
    match form:
        case "json":
            return json.dumps({"item": number})
        case "json-array":
            return json.dumps([f"item {number}"])
        case "uuid":
            made = UUID(int=bits, version=4)
            text = made.hex if len(like) == len(made.hex) else str(made)
            return text.upper() if like.isupper() else text
        case "datetime":
            return spelt_like(moment, like)
        case "date":
            return str(moment.date())
        case "time":
            return str(moment.time())[: len(like) or None]
        case "email":
            return f"u{number}@example.com"
        case "url":
            return f"https://example.com/{number}"
        case "ip":
            return f"10.{number >> 16 & 255}.{number >> 8 & 255}.{number & 255}"
        case "number":
            return str(number)


def spelt_like(moment: datetime, like: str) -> str:
    """With the other text's separator, digits of a second and zone."""
    if not has_form("datetime", like) or like[16:17] != ":":
        return str(moment)
    rest = re.sub(r"^\.\d+", lambda fraction: "." + "0" * (len(fraction[0]) - 1), like[19:])
    return moment.isoformat(like[10], "seconds") + rest


def seconds_of(moment: datetime) -> int:
    return int(moment.replace(tzinfo=UTC).timestamp())
