import re
import sys

import pytest

from dsh_workbench.engines.assembly import extensions
from dsh_workbench.engines.assembly.builtins import INPUT, text_rule
from dsh_workbench.engines.strategy.format import Rule
from tests.engines.assembly.support import assemble, codes, texts
from tests.support.logs import PROJECT

MANUAL = (PROJECT / "docs" / "tavern.md").read_text("utf-8")
RULES = Rule(id="a", kind="acme.weather", role="user"), text_rule("b", "hi", kind="acme.shout", role="user"), INPUT


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The manual's example, as pip would lay it out."""
    (tmp_path / "acme.py").write_text(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1])
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    points = "acme.weather = acme:WEATHER\nacme.shout = acme:SHOUT\nacme.broken = acme:GONE"
    (info / "entry_points.txt").write_text(f"[{extensions.GROUP}]\n{points}")

    def set_installed(installed):
        monkeypatch.setattr(sys, "path", [str(tmp_path)] * installed + [p for p in sys.path if p != str(tmp_path)])
        extensions.installed.cache_clear()

    yield set_installed
    extensions.installed.cache_clear()


def test_rules_are_skipped_while_their_package_is_away(session, package):
    for installed in (True, False, True):
        package(installed)
        assembly = assemble(session, *RULES)
        assert texts(assembly) == ["It is raining.", "HI"] * installed + ["Next"]
        assert codes(assembly) == [("ASSEMBLY_SOURCE_UNAVAILABLE", False)] * (0 if installed else 2)


def test_a_broken_package_is_an_error_of_its_rule(session, package):
    package(True)
    assert codes(assemble(session, Rule(id="a", kind="acme.broken"), INPUT)) == [("ASSEMBLY_SOURCE_FAILED", True)]
