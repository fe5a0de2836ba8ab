"""Slips that come from pasting out of a web page, or from typing with a Chinese input method."""

import pytest

from dsh_workbench.engines.plans.plan_file import read_plan
from tests.support.plans import refused


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("changes:\n  - edit: 4\n    text:\xa0New.\n  - mask: 5\n", "line 3: retype the spaces"),
        ("changes:\n  - edit: 4\n    text：新的\n  - mask: 5\n", "line 3: write a plain colon"),
        ('// mine\n{\n  "changes": []\n}\n', "line 1: remove the // comment"),
    ],
)
def test_an_invisible_slip_is_named_with_its_line(tmp_path, text, cause):
    (tmp_path / "plan").write_text(text, "utf-8")
    with refused("invalid-plan", cause):
        read_plan(tmp_path / "plan", "id")
