import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_workbench.engines.base.terminal_text import Editable, visible

awkward = st.text(st.sampled_from("a好\n\t\r\x1b␛\x00\x85\x9b\u2028\u202e\ud83d\udc00�\ue000"), max_size=30)


@settings(derandomize=True, database=None)
@given(awkward)
def test_nothing_that_a_terminal_obeys_is_left(text):
    for shown in (visible(text), Editable(text).text):
        assert not {unicodedata.category(character) for character in set(shown) - {"\n", "\t"}} & {
            "Cc",
            "Cs",
            "Cf",
            "Zl",
        }


@settings(derandomize=True, database=None)
@given(awkward)
def test_stand_ins_turn_back_into_the_text(text):
    editable = Editable(text)
    assert editable.restore(f"{editable.text}!") == f"{text}!"


def test_delete_line_separators_and_direction_overrides_have_pictures():
    assert visible("\x7f\u2028\u2029\u202e") == "␡␤¶�"
