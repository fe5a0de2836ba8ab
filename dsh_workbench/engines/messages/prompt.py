"""The system prompt. Up to DSH 0.2.2 each system message is a whole prompt; later ones say which sections changed."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.types import ContentBlock, Message


class Section(msgspec.Struct, frozen=True):
    """Kept as logged, with any member or kind of block that we do not know."""

    entry: Json
    block: ContentBlock

    @property
    def order(self) -> float:
        order = self.entry.get("order")
        return order if isinstance(order, int | float) else 0


class Prompt(msgspec.Struct, frozen=True):
    """What DSH believes that it has told the model."""

    is_sectioned: bool = False
    sections: dict[str, Section] = {}
    """The sections in force, by name."""
    is_complete: bool = False
    """DSH's `complete` flag: a preset has given one section that is the whole prompt."""
    needs_rebuild: bool = False
    """Whether a DSH with sections starts its next request by putting them all into the first system message."""

    @classmethod
    def of(cls, nodes: Iterable[ContextMessage]) -> "Prompt":
        prompt = cls()
        for node in nodes:
            if node.role == "system":
                prompt = prompt.after(node.message)
        return prompt

    def after(self, message: Message) -> "Prompt":
        source, content = message["source"], message["content"]
        if "sections" not in source:
            return Prompt(needs_rebuild=True)
        is_reset = bool(source.get("reset"))
        if not (is_reset or content):  # an update that a rebuild has emptied, or a first message with nothing to say
            return replace(self, is_sectioned=self.is_sectioned or not self.needs_rebuild)
        sections = {} if is_reset else self.sections.copy()
        for section in source["sections"]:
            if "contentIndex" in section:
                sections[str(section["name"])] = Section(section, content[section["contentIndex"]])
            elif section.get("state") == "retired":
                sections.pop(section["name"], None)
        return Prompt(True, sections, bool(source.get("complete")), self.needs_rebuild and not is_reset)

    def after_summary(self) -> "Prompt":
        return replace(self, needs_rebuild=True)

    def as_one_message(self, node: ContextMessage) -> ContextMessage:
        """`node`, holding every section in force, as DSH's rebuild writes it."""
        names = sorted(self.sections, key=lambda name: (self.sections[name].order, name))
        ordered = [self.sections[name] for name in names]
        entries = [{**section.entry, "contentIndex": index} for index, section in enumerate(ordered)]
        for entry in entries:
            entry.pop("noticeIndex", None)
        source = {"kind": "system-prompt", "sections": entries, "reset": True}
        if self.is_complete:
            source["complete"] = True
        content = [section.block for section in ordered]
        return replace(node, message={**node.message, "source": source, "content": content})

    def at_next_request(self, context: Sequence[ContextMessage]) -> Sequence[ContextMessage]:
        """The context after any rebuild that is due. A strategy's own system text has no seq, and is left alone."""
        if not (self.is_sectioned and self.needs_rebuild and self.sections):
            return context
        result = list(context)
        logged = [at for at, node in enumerate(context) if node.role == "system" and node.seq >= 0]
        for at in logged:
            rebuilt = self.as_one_message(context[at]) if at == logged[0] else emptied(context[at])
            if rebuilt.message != context[at].message:  # callers tell nodes apart by identity
                result[at] = rebuilt
        return result


def emptied(node: ContextMessage) -> ContextMessage:
    return replace(node, message={**node.message, "source": {"kind": "system-prompt", "sections": []}, "content": []})


def has_sections(system_nodes: Sequence[ContextMessage]) -> bool:
    """Whether the system messages hold sections that add up, rather than each being a whole prompt."""
    return bool(system_nodes) and "sections" in system_nodes[-1].message["source"]


def prompt_text(node: ContextMessage, is_sectioned: bool) -> str:
    texts = [block["text"] for block in node.content if block["type"] == "text"]
    return "\n\n".join(filter(None, map(str.strip, texts))) if is_sectioned else "".join(texts)
