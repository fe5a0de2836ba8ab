"""A context as DSH's DeepSeek adapter sends it to the Messages API."""

from collections.abc import Iterable, Sequence
from typing import Any

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.releases import BLOCK_TYPES
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import call_input
from dsh_workbench.engines.messages.prompt import prompt_text
from dsh_workbench.engines.messages.session_config import SessionConfig
from dsh_workbench.engines.messages.types import ContentBlock, text_block


class DeepSeek:
    def is_spoken_by(self, provider: str) -> bool:
        return provider.startswith("deepseek")

    def needs_reasoning_back(self, turn_used_tools: bool) -> bool:
        return turn_used_tools

    def keeps_replay(self, state: object) -> bool:
        match state:
            case {"response": {"kind": "deepseek-messages", "version": 1}}:
                return True
        return False

    def sent(self, context: Sequence[ContextMessage], config: SessionConfig) -> list[ContextMessage]:
        """The nodes that reach the model: not empty ones, nor a system prompt that a later one replaces whole."""
        nodes = [node for node in config.prompt.at_next_request(context) if node.is_sendable]
        # Among the first `leading` nodes, each system prompt replaces the one before it.
        leading = len(nodes)
        if config.prompt.is_sectioned:
            leading = 0
        elif config.system_in_history:
            conversation = (index for index, node in enumerate(nodes) if node.role not in ("system", "developer"))
            leading = next(conversation, leading)
        prompts = [node for node in nodes[:leading] if node.role == "system"]
        replaced = {id(node) for node in prompts[:-1]}
        takes_updates = {node.seq for node in nodes if node.role == "developer"}.issuperset(config.tool_updates)
        return [
            node
            for node in nodes
            if id(node) not in replaced
            and (node.role != "developer" or (takes_updates and _developer_blocks(node, config)))
        ]

    def request(self, context: Sequence[ContextMessage], config: SessionConfig) -> Json:
        system = ""
        entries: list[Json] = []
        updates: list[Json] = []  # they wait for the user turn that they precede
        for node in self.sent(context, config):
            if node.role == "system":
                text = prompt_text(node, config.prompt.is_sectioned)
                if not text:
                    continue
                if config.system_in_history and entries:
                    updates.append({"role": "system", "content": [text_block(text)]})
                else:
                    system = f"{system}\n\n{text}" if system else text
            elif node.role == "developer":
                updates.append({"role": "system", "content": _developer_blocks(node, config)})
            elif blocks := _blocks(node, config):
                role = "assistant" if node.role == "assistant" else "user"
                if role == "assistant":
                    entries += updates
                    updates = []
                if entries and entries[-1]["role"] == role:
                    entries[-1]["content"] += blocks
                else:
                    entries.append({"role": role, "content": blocks})
        for entry in entries:
            entry["content"].sort(key=lambda block: block["type"] != "tool_result")
        return {"system": system, "messages": entries + updates}

    def message(self, node: ContextMessage, config: SessionConfig) -> Json:
        if node.role == "developer":
            return {"role": "system", "content": _developer_blocks(node, config)}
        if node.role == "system":
            return {"role": "system", "content": [text_block(prompt_text(node, config.prompt.is_sectioned))]}
        return {"role": "user" if node.role == "tool" else node.role, "content": _blocks(node, config)}


def _blocks(node: ContextMessage, config: SessionConfig) -> list[Json]:
    if node.role == "assistant":
        return _assistant_blocks(node, config.model)
    blocks = _input_blocks(node.content)
    if node.role != "tool":
        return blocks
    flag = {"is_error": node.message["isError"]} if "isError" in node.message else {}
    return [{"type": "tool_result", "tool_use_id": node.call_id, "content": blocks, **flag}]


def _input_blocks(content: Iterable[ContentBlock]) -> list[Any]:
    """Attachments stay as the log's references: DSH expands them from its own store at each request."""
    return [
        text_block(block["text"]) if block["type"] == "text" else block
        for block in content
        if block["type"] not in ("reasoning", "tool-call") and block.get("text") != ""
    ]


def _assistant_blocks(node: ContextMessage, model: str) -> list[Json]:
    blocks: list[Json] = []
    for block, replay in zip(node.content, _replay_blocks(node, model), strict=True):
        if block["type"] == "reasoning":
            signature = {"signature": replay["signature"]} if "signature" in replay else {}
            blocks.append({"type": "thinking", "thinking": block["text"], **signature})
        elif block["type"] == "tool-call":
            blocks.append({"type": "tool_use", "id": block["id"], "name": block["name"], "input": call_input(block)})
        else:
            blocks += _input_blocks([block])
    return blocks


def _replay_blocks(node: ContextMessage, model: str) -> list[Json]:
    """Signatures count only for the model that made them, and only while they line up with the content."""
    source = node.message["source"]
    match source.get("replayState"):
        case {"response": {"kind": "deepseek-messages", "version": 1, "model": signer}, "blocks": list(blocks)}:
            if signer == model == source.get("model"):
                replay_types = [isinstance(block, dict) and block.get("type") for block in blocks]
                if replay_types == [block["type"] for block in node.content]:
                    return blocks
    return [{}] * len(node.content)


def _developer_blocks(node: ContextMessage, config: SessionConfig) -> list[Any]:
    """DeepSeek's in-history model takes tool additions but no removals; the other takes no developer message."""
    if not config.system_in_history or node.seq < config.series_start:
        return []
    added = {tool["name"] for tool in config.tools} - config.offered
    blocks: list[Any] = []
    for block in node.content:
        if block["type"] == "tool-addition":
            name = block.get("toolName")
            if name in added or block.get("text"):
                blocks.append({"type": "tool_addition", "tool": {"type": "tool_reference", "name": name}})
        elif block.get("text") or block["type"] not in BLOCK_TYPES:
            blocks.append(block)
    return blocks
