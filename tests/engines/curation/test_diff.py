from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_workbench.engines.curation.diff import word_diff

texts = st.text("ab 好端口\n\r.", max_size=60)


def changed(old, new):
    return [piece for piece in word_diff(old, new) if piece[0] != "same"]


def test_english_changes_by_the_word():
    assert changed("Use port 8080 today.", "Use port 8443 today.") == [("removed", "8080"), ("added", "8443")]


def test_chinese_changes_by_the_character():
    assert changed("改成两位小数", "改成三位小数") == [("removed", "两"), ("added", "三")]


def test_a_small_change_in_a_long_text_stays_small():
    lines = [f"line {number}\n" for number in range(50_000)]
    assert changed("".join(lines), "".join([*lines[:25_000], "new\n", *lines[25_000:]])) == [("added", "new\n")]


@settings(derandomize=True, database=None)
@given(texts, texts)
def test_the_pieces_give_back_both_texts(old, new):
    pieces = word_diff(old, new)
    assert "".join(text for kind, text in pieces if kind != "added") == old
    assert "".join(text for kind, text in pieces if kind != "removed") == new
