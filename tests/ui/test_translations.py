import ast
from pathlib import Path
from string import Formatter

import dsh_workbench
from dsh_workbench.ui.i18n import catalog

MARKERS = {"_", "phrase", "damaged"}


def texts_in(node):
    match node:
        case ast.Call(func=ast.Name(id="Binding"), args=args, keywords=keywords):
            options = {keyword.arg: keyword.value for keyword in keywords}
            if "show" not in options:
                yield from args[2:3]
            if "tooltip" in options:
                yield options["tooltip"]
        case ast.Call(func=ast.Name(id=name), args=[first, *_]) if name in MARKERS:
            yield first
        case ast.Assign(targets=[ast.Name(id="ABOUT")], value=value):
            yield value


def interface_texts():
    trees = (ast.parse(path.read_text("utf-8")) for path in sorted(Path(dsh_workbench.__file__).parent.rglob("*.py")))
    found = (text for tree in trees for node in ast.walk(tree) for text in texts_in(node))
    return list(dict.fromkeys(text.value for text in found if isinstance(text, ast.Constant) and text.value))


def fields(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def test_chinese_has_every_text_and_no_other():
    assert set(catalog("zh_CN")) == set(interface_texts())


def test_translations_keep_their_fields():
    assert [english for english, chinese in catalog("zh_CN").items() if fields(english) != fields(chinese)] == []
