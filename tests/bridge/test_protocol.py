"""The plugin and Python agree on their questions, and on the names of a session's files."""

import io
import json
import re
from importlib.resources import files
from typing import get_args

import pytest

from dsh_workbench.bridge import protocol
from dsh_workbench.bridge.layout import layout_of
from dsh_workbench.bridge.server import Server
from dsh_workbench.engines.interlude import store
from tests.bridge.support import Chat, words_in
from tests.bridge.test_strategies import NOTED
from tests.support.logs import conversation

PLUGIN = files("dsh_workbench.bridge").joinpath("bridge.mjs").read_text("utf-8")


def test_python_knows_exactly_the_questions_that_the_plugin_asks():
    asked = set(re.findall(r"\bask\w*\('([a-z-]+)'", PLUGIN))
    assert asked == {question.__struct_config__.tag for question in get_args(protocol.Question)}


def test_the_plugin_uses_exactly_the_layout_that_python_writes(env):
    assert set(re.findall(r"\blayout\.(?!py)(\w+)", PLUGIN)) == set(layout_of(env.home))


@pytest.mark.parametrize("question", [{"method": "dance"}, {"method": "request", "session": "sample"}, {}])
def test_an_unknown_or_malformed_question_is_an_error_and_the_next_is_answered(env, question):
    conversation().write(env.home)
    lines = [{"id": 1, **question}, {"id": 2, "method": "rows", "session": "sample", "later": True}]
    Server(env).serve(io.BytesIO("\n".join(map(json.dumps, lines)).encode()), answers := io.BytesIO())
    first, second = map(json.loads, answers.getvalue().splitlines())
    assert first["error"].startswith("unsupported: ") and "bridge install" in first["error"]
    assert second == {"id": 2, "rows": []}


@pytest.mark.parametrize("name", ["会话 😀", "*{id}~", "PARENT"])
def test_both_find_the_files_of_a_session_with_an_odd_id(flash, name):
    assembled, played = (
        Chat(flash, conversation(name + end, cwd=flash.workspace).write(flash.home).id) for end in "12"
    )
    assembled.use(NOTED)
    assert "NOTE" in words_in(assembled.say("Go on.")[0])
    store.start_character(flash.env, played.session)
    assert "interlude_say" in {tool["name"] for tool in played.say("Go on.")[0]["tools"]}
