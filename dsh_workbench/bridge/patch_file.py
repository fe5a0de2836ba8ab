"""Puts our entry into DSH's patch file and takes it out, as text: every other byte stays, and nothing is evaluated."""

import json
import re

import yaml

ENTRY_ID = "dsh-workbench"
_COMMENT = "# The dsh-workbench bridge; `dsh-workbench bridge remove` takes it out."


def has_entry(text: str) -> bool:
    return _find(text) is not None


def insertion(text: str, module: str) -> tuple[int, str]:
    """The index in `text` at which our entry goes, and the entry's text."""
    root = _root(text)
    entry = {"insert": [{"id": ENTRY_ID, "name": module}]}
    if root and root.flow_style:
        return root.start_mark.index + 1, json.dumps(entry, ensure_ascii=False) + (", " if root.value else "")
    document_end = re.search(r"^\.\.\.(?!\S)", text, re.MULTILINE)
    at = document_end.start() if document_end else len(text)
    indent = " " * root.start_mark.column if root else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = [_COMMENT, "- insert:", f"    - id: {ENTRY_ID}", f"      name: {json.dumps(module, ensure_ascii=False)}"]
    opening = newline if text[:at].lstrip("\ufeff") and not text[:at].endswith("\n") else ""
    return at, opening + "".join(f"{indent}{line}{newline}" for line in lines)


def without_entry(text: str, inserted: str) -> str:
    """Cuts exactly what was inserted if that is still there, and otherwise the entry as it has been rewritten."""
    before, found, after = text.partition(inserted) if inserted else (text, "", "")
    if found and not (after and found[0] in "\r\n") and _is_clean(before + after):
        return before + after
    node = _find(text)
    if not node:
        return text
    start, end = node.start_mark.index, _last_scalar_end(node)
    if node.flow_style and not text[:start].rstrip(" ").endswith("-"):
        return text[:start] + re.sub(r"\A\s*,\s*", "", text[node.end_mark.index :])
    line_start = text.rfind("\n", 0, start) + 1
    line_end = text.find("\n", end) + 1 or len(text)
    return re.sub(rf"^ *{re.escape(_COMMENT)}\r?\n", "", text[:line_start] + text[line_end:], flags=re.MULTILINE)


def _is_clean(text: str) -> bool:
    try:
        return not has_entry(text)
    except (yaml.YAMLError, ValueError):
        return False


def _root(text: str) -> yaml.SequenceNode | None:
    root = yaml.compose(text, yaml.SafeLoader)
    if root is None or (isinstance(root, yaml.ScalarNode) and not root.value):
        return None
    if not isinstance(root, yaml.SequenceNode):
        raise ValueError("it is not a list of entries")
    return root


def _find(text: str) -> yaml.CollectionNode | None:
    """Our whole `insert` entry, or only our item if others have joined it."""
    root = _root(text)
    if not root:
        return None
    for entry in root.value:
        items = _member(entry, "insert")
        if not isinstance(items, list):
            continue
        for item in items:
            if _member(item, "id") == ENTRY_ID:
                found: yaml.CollectionNode = entry if items == [item] else item
                return found
    return None


def _member(node: yaml.Node, name: str) -> object:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value.value for key, value in pairs if key.value == name), None)


def _last_scalar_end(node: yaml.Node) -> int:
    while isinstance(node, yaml.CollectionNode) and node.value and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)
