"""What the real DSH sends with imported Tavern resources."""

import pytest

from dsh_workbench.engines.actions.tavern import attach
from dsh_workbench.engines.assembly.builtins import text_rule
from dsh_workbench.engines.tavern.library import ResourceLibrary
from tests.bridge.support import look
from tests.engines.tavern.support import (
    ADVANCED,
    BOOK_FILE,
    CARD_FILE,
    PRESET_FILE,
    ROLES,
    SLOTS,
    write_json,
    write_png,
)
from tests.support.dsh import text


@pytest.mark.parametrize("strategy", [SLOTS, ROLES, ADVANCED], ids=lambda strategy: strategy.name)
def test_sends_what_the_preview_showed(either, tmp_path, strategy):
    chat = either.chat()
    files = [write_json(tmp_path / "preset.json", PRESET_FILE), write_json(tmp_path / "book.json", BOOK_FILE)]
    for resource in ResourceLibrary(either.env).import_files(
        [*files, write_png(tmp_path / "card.png", chara=CARD_FILE)]
    ):
        attach(either.env, chat.session, resource)
    own = text_rule("own", "<%= 6 * 7 %> lamps for {{char}}", kind="tavern.text")
    chat.use(strategy.changed(rules=[*strategy.rules, own]))

    sent = chat.check(look(), [text("Done.")], prompt="Is the harbour open? 起雾了")
    present = (
        "Play 岑伯. Stay terse.",
        "岑伯守着灯塔。",
        "harbour is shut",
        "Fog bell.",
        "for User.",
        "42 lamps for 岑伯",
    )
    assert [words for words in present if words not in sent] == []
    assert [words for words in ("Dragons sleep", "Switched off", "Not in the order") if words in sent] == []
    assert ("来了？" in sent) == (strategy is ADVANCED)

    sent = chat.check(prompt="Any dragon?")
    assert "Dragons sleep" in sent
    assert "harbour is shut" not in sent
    chat.check_past()
