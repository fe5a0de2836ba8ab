"""What `bridge.mjs` asks and what Python answers, as one line of JSON each.

A DSH keeps the plugin that it loaded until it restarts, so a question's `method` and fields never change.
"""

from typing import NotRequired, TypedDict

import msgspec

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.messages.types import Message


class _Question(msgspec.Struct, frozen=True, tag_field="method", rename="camel", kw_only=True):
    session: str = ""
    seq: int = 0
    """How many rows DSH has given the session. Python must have read that many before it answers."""


class Open(_Question, frozen=True, tag="open"):
    """DSH has opened the session, so reading can start early."""


class Close(_Question, frozen=True, tag="close"):
    pass


class GetRows(_Question, frozen=True, tag="rows"):
    """What to append before the next step."""


class GetRequest(_Question, frozen=True, tag="request"):
    """What to send in place of DSH's own request."""

    ids: list[str | None]
    """The ids of the messages in DSH's request."""
    purpose: str | None = None
    can_record: bool = True


class GetTools(_Question, frozen=True, tag="tools"):
    pass


class RunTool(_Question, frozen=True, tag="tool"):
    name: str
    arguments: Json


class TurnEnded(_Question, frozen=True, tag="settle"):
    pass


class WakeUpFailed(_Question, frozen=True, tag="call-off"):
    failure: str


class Scan(_Question, frozen=True, tag="scan"):
    """Which sessions to wake. It is about no one session."""

    open: list[str]
    busy: list[str]
    channel: bool = False


Question = Open | Close | GetRows | GetRequest | GetTools | RunTool | TurnEnded | WakeUpFailed | Scan


class WakeUp(TypedDict):
    session: str
    message: Message
    route: dict[str, str]


class Answer(TypedDict):
    """An empty answer says that there is nothing to do."""

    error: NotRequired[str]
    """Can answer any question. The turn then fails with this text."""
    rows: NotRequired[list[Json]]
    layout: NotRequired[list[int | str]]
    """The request: each message by its index in DSH's own, or by its key in `messages`."""
    messages: NotRequired[dict[str, Message]]
    """Only the messages that the last request did not have."""
    record: NotRequired[Json]
    tools: NotRequired[list[Json]]
    text: NotRequired[str]
    failure: NotRequired[str]
    """Why a tool call failed, for the model to read."""
    wakeUps: NotRequired[list[WakeUp]]


def parse_question(fields: Json) -> Question:
    try:
        question: Question = msgspec.convert(fields, Question)
    except msgspec.ValidationError as error:
        cause = phrase("The bridge asked something that this workbench does not know ({reason}).", reason=str(error))
        raise Refusal(
            Code.UNSUPPORTED, cause, phrase("Run `dsh-workbench bridge install`, and restart DSH.")
        ) from error
    return question
