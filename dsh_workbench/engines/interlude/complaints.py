"""Says what is wrong with a typed value, under the name that its form gives it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import ValidationError

from dsh_workbench.engines.refusal import Refusal, say


@contextmanager
def in_plain_words(labels: Mapping[str, str]) -> Iterator[None]:
    """`labels` are by dotted key. Any other refusal passes through as it is."""
    try:
        yield
    except Refusal as refusal:
        if not isinstance(refusal.__cause__, ValidationError):
            raise
        error = refusal.__cause__.errors()[0]
        key, limit = ".".join(map(str, error["loc"])), next(iter(error.get("ctx", {}).values()), "")
        limit = f"{limit:g}" if isinstance(limit, float) else limit
        number = say("write a number, such as 3 or 0.8")
        complaints = {
            "string_too_short": say("this cannot be empty"),
            "string_too_long": say("write at most {limit} characters", limit=limit),
            "float_parsing": number,
            "finite_number": number,
            "int_parsing": say("write a whole number"),
            "greater_than_equal": say("the least is {limit}", limit=limit),
            "less_than_equal": say("the most is {limit}", limit=limit),
        }
        zone = say("not a time zone; write Asia/Shanghai for China, or such as Europe/London")
        complaint = zone if key == "timeZone" else complaints.get(error["type"])
        if not (complaint and key in labels):
            raise
        raise Refusal(refusal.code, say("{label}: {complaint}.", label=labels[key], complaint=complaint)) from refusal
