import pytest
from markdown_it import MarkdownIt

from tests.support.logs import LogBuilder, conversation


def headings(document):
    tokens = MarkdownIt().parse(document)
    return [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]


@pytest.mark.parametrize("reply", ["Plain.", "```py\ncut", "~~~\ncut", "````\n```\n````", "```a``` b", "```\nx\n```"])
def test_no_message_swallows_the_next(env, command, reply):
    LogBuilder().turn("Go.", reply, thought="```\nhm", outputs=["```\n# raw"]).turn("More.", "No.").write(env.home)
    assert headings(command("export", "sample").stdout) == [
        *("Go.", "System", "Turn 1", "User", "Assistant", "Output of ` read file0.txt `"),
        *("Assistant", "Turn 2", "User", "Assistant"),
    ]


def test_dialogue_only(env, command):
    conversation().write(env.home)
    whole, dialogue = (command("export", "sample", *flags).stdout for flags in ((), ("--dialogue-only",)))
    for words in ("Check both.", "file0.txt", "careful assistant"):
        assert words in whole and words not in dialogue
    assert "已经打开了。" in dialogue and "Is it faster now?" in dialogue
