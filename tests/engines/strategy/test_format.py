import hashlib
import json

import pytest
import yaml

from dsh_workbench.engines.actions.strategies import export_name, export_strategy
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.strategy.format import Strategy, read_strategy
from tests.engines.assembly.support import EXAMPLE, example, policy

LAYOUT = {
    "version": 1,
    "source": "preset-slots",
    "identity": "position",
    "fallback": "source-order",
    "overrides": [{"target": "a:b", "anchor": None, "side": "after", "detach": True}],
    "priority": ["preset", "resource", "default"],
    "positions": [{"sourceId": "preset", "positionId": "main", "enabled": False, "placement": "list", "anchor": "end"}],
}
POLICY = policy("tool").as_json()
HEAD = "format: dsh-tavern-request-assembly\nversion: 1\nname: 2024\nrules:\n- id: 1\n  kind: dsh.text\n"


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "file").write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return read_strategy(tmp_path / "file")

    return load


def test_normal_form_has_the_plugins_key_order_and_hash():
    strategy = example(layout=LAYOUT, historyPolicy=POLICY)
    form = strategy.as_json()
    assert " ".join(form) == "historyPolicy backend format version name placement layout rules"
    assert " ".join(form["rules"][4]) == "delivery inputMode id kind enabled role lifetime depth text name"
    assert list(form["rules"][0].values()) == ["sys", "native-system", True, "preserve", "request", None, "", ""]
    compact = json.dumps(form, ensure_ascii=False, separators=(",", ":"))
    assert strategy.revision == hashlib.sha256(compact.encode()).hexdigest()


def test_export_round_trips_and_overwrites_nothing(tmp_path):
    strategy = example(layout=LAYOUT, historyPolicy=POLICY)
    path = export_strategy(strategy, str(tmp_path / "out.json"))
    with pytest.raises(Refusal):
        export_strategy(example(), str(path))
    stored = json.loads(path.read_bytes())
    assert (stored["layout"], stored["historyPolicy"], read_strategy(path)) == (LAYOUT, POLICY, strategy)
    assert export_name(example(name="../a\\b")) == "_._a_b.json"


@pytest.mark.parametrize(
    "content",
    [{"preset": EXAMPLE}, yaml.safe_dump(EXAMPLE), EXAMPLE | {"id": "x", "cls": 1}, "\ufeff" + json.dumps(EXAMPLE)],
)
def test_other_forms_read_the_same(load, content):
    assert load(content) == example() == example(cls=1, builtin=True)


def test_typed_yaml_keeps_text_as_text(load):
    strategy = load(HEAD + "  Role: System\n  text: no\n  depth: 2\n  enabled: no\n")
    rule = strategy.rules[0]
    assert (strategy.name, rule.role, rule.text, rule.depth, rule.enabled) == ("2024", "system", "no", 2, False)
    assert "backend" not in strategy.as_json()
    assert not strategy.is_standard


@pytest.mark.parametrize(("given", "role"), [({}, "user"), ({"role": "preserve"}, "system")])
def test_default_role_of_text(given, role):
    assert example(rules=[{"id": "a", "kind": "dsh.text", **given}]).rules[0].role == role


@pytest.mark.parametrize(
    ("fields", "placement"),
    [
        ({"placement": "later"}, "modules"),
        ({"layout": LAYOUT}, "native-slots"),
        ({"layout": LAYOUT, "backend": "core"}, "st"),
        ({"layout": LAYOUT | {"source": "manual"}}, "native-roles"),
    ],
)
def test_placement(fields, placement):
    assert Strategy.validated(**EXAMPLE | fields).placement == placement


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (EXAMPLE | {"name": " "}, "name"),
        (EXAMPLE | {"version": 2}, "version"),
        (EXAMPLE | {"format": "other"}, "format"),
        (EXAMPLE | {"rules": EXAMPLE["rules"] * 2}, "rule id “sys”"),
        (EXAMPLE | {"historyPolicy": POLICY | {"extra": 1}}, "historyPolicy › extra: unknown key"),
        (EXAMPLE | {"historyPolicy": {"version": 1}}, "historyPolicy › enabled"),
        (HEAD + "  depth: -1", "rules › entry 1 › depth"),
        (HEAD + "  role: narrator", "rules › entry 1 › role"),
        (HEAD + "  text: {{cwd}}", "line 7: quote text"),
        (HEAD + "  text: {{cwd}} is the folder", "line 7: quote text"),
        ("", "format"),
    ],
)
def test_invalid_file_names_the_field(load, content, named):
    with pytest.raises(Refusal, match=named):
        load(content)
