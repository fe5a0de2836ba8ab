"""Short ways to write plans and to look at their results."""

from contextlib import contextmanager
from uuid import uuid4

import pytest

from dsh_workbench.engines.actions.apply import apply_plan
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.messages.wire import wire_request
from dsh_workbench.engines.plans.changes import Drop, Edit, Mask, Summarise
from dsh_workbench.engines.plans.plan import Plan


def drop(first, last=None):
    return Drop(first.seq, (last or first).seq)


def summarise(first, last=None, text="In short."):
    return Summarise(first.seq, (last or first).seq, text)


def mask(node):
    return Mask(node.seq)


def edit(node, text, block=None):
    return Edit(node.seq, text, block)


def plan(*changes):
    return Plan(str(uuid4()), changes)


def apply(env, log, *changes):
    return apply_plan(env, log, plan(*changes))


def request(log):
    session = read_session(log)
    return wire_request(session.context, session.config)


class Messages:
    """A log's context, sorted into the kinds that plans name."""

    def __init__(self, log):
        self.all = read_session(log).context
        self.prompts = self.of("user")
        self.replies = self.of("model")
        self.results = self.of("tool")

    def of(self, source):
        return [node for node in self.all if node.source == source]

    def saying(self, words):
        return next(node for node in self.all if any(words in block.get("text", "") for block in node.content))

    def turn(self, number):
        """Its first and last message, leaving out the system prompt."""
        nodes = [node for node in self.all if node.turn == number and node.role != "system"]
        return nodes[0], nodes[-1]


@contextmanager
def refused(code, cause=None):
    with pytest.raises(Refusal, match=cause) as caught:
        yield
    assert caught.value.code == code, str(caught.value)
