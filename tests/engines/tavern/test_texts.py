import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_workbench.engines.assembly.builtins import text_rule
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.strategy import template
from dsh_workbench.engines.tavern import ejs
from dsh_workbench.engines.tavern.macros import Macros
from tests.engines.assembly.support import codes
from tests.engines.tavern.support import ADVANCED, CARD, lore, order, preset, run


def with_text(session, text, typed="Next"):
    strategy = ADVANCED.changed(rules=[*ADVANCED.rules, text_rule("own", text, kind="tavern.text", role="system")])
    entries = [lore("<%= 1 + 1 %>", enabled=False)]
    return run(session, strategy, CARD, preset("{{setvar::mood::calm}}"), entries=entries, typed=typed)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{Char}} and {{ user }}, <USER>", "Wren and User, User"),
        ("{{setvar::a::{{char}}!}}{{getvar::a}} {{getvar::mood}}", "Wren! calm"),
        ("{{random::a,b,c}} {{roll 2d6+1}} {{roll:d20}}", "b 9 11"),
        ("a{{// note}}{{trim}}b", "ab"),
        ("{{lastCharMessage}} {{lastUserMessage}}", "灯塔起雾了。 { {char} }"),
        ('{{"a": 1}} {{open', '{ {"a": 1} } { {open'),
        ("<% for (const n of [1, 2]) { %><%= n %>,<% } %><%# gone %>", "1,2,"),
        ("<%= '<&>' %> <%- '<&>' %> <%% <% print(getvar('mood'), variables.mood) %>", "&lt;&amp;&gt; <&> <% calmcalm"),
        ("<%- await getwi('<' + '%= 1 + 1 %' + '>') %> <%- getchar() %> {{char}}", "<%= 1 + 1 %> description Wren"),
    ],
)
def test_texts(session, text, expected):
    assert order(with_text(session, text, typed="{{char}}"))[-1] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<% while (true) {} %>", "loop that never ends"),
        ("<% Array(2 ** 31).join('') %>", "loop that never ends"),
        ("<%- require('fs').readFileSync('notes.txt') %>", "cannot reach files"),
        ("<% await import('os') %>", "cannot reach files"),
        ("<% print('x'.repeat(600000)) %>", "512 KiB"),
        ("<% 'x'.repeat(2 ** 26).split('') %>", "memory"),
        ("<% if ( %>", "SyntaxError"),
        ("<% 1", "not closed"),
        ("{{setvar::a::xx}}" + "{{setvar::a::{{getvar::a}}{{getvar::a}}}}" * 40, "4 MiB"),
    ],
)
def test_a_bad_template_is_an_error_of_its_rule(session, text, cause):
    (found,) = with_text(session, text).diagnostics
    assert (found.is_error, found.rule_id) == (True, "own")
    assert cause in str(found.message)


def test_without_the_engine_the_error_names_the_extra(session, monkeypatch):
    monkeypatch.setattr(ejs, "find_spec", lambda _name: None)
    assert codes(with_text(session, "<%= 1 %>")) == [("TAVERN_TEMPLATE_PARSER_UNAVAILABLE", True)]


SHARDS = [
    "{{",
    "}}",
    "{",
    "}",
    "::",
    ",",
    "\\",
    " ",
    "雾",
    "\n",
    "0",
    "d",
    "roll",
    "random",
    "setvar",
    "addvar",
    "getvar",
]
SHARDS += ["char", "cwd", "self", "//", "<%", "<%=", "%>", "-%>", "<%%"]


@settings(derandomize=True, database=None, max_examples=1000)
@given(st.lists(st.sampled_from(SHARDS), max_size=20).map("".join))
def test_any_text_renders_or_is_refused(text):
    rendered = Macros({"char": "Wren"}, lambda: 0.999).render(text, {"self": "{{self}}{{self}}"}.get)
    assert "{{" not in rendered
    for parse in (ejs._statements, lambda text: template.render(text, {"cwd": "/"})):
        try:
            assert isinstance(parse(text), str)
        except Refusal as refusal:
            assert str(refusal)
