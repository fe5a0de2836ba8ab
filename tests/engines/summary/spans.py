"""Messages for the summariser to read."""

import json

from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.placeholders import framed_summary
from dsh_workbench.engines.messages.types import text_block


def node(role, source, *content):
    return ContextMessage(0, 1, {"id": "m", "role": role, "source": {"kind": source}, "content": list(content)})


def prompt(text):
    return node("user", "user", text_block(text))


def reply(text):
    return node("assistant", "model", text_block(text))


def call(name, **arguments):
    return node(
        "assistant", "model", {"type": "tool-call", "id": "c", "name": name, "arguments": json.dumps(arguments)}
    )


def result(text):
    return node("tool", "tool", text_block(text))


def earlier_summary(text):
    return node("user", "compact-checkpoint", *framed_summary(text))


def turns(session, first, last):
    return [node for node in session.context[1:] if first <= node.turn <= last]
