"""Makes system messages safe to send.

Without sections, DSH takes each system message as the complete prompt. So added text is merged with DSH's own, and a
later system message repeats everything before it. With sections the messages add up, so a later one says only its part.
"""

from collections.abc import Sequence
from itertools import count, groupby

from dsh_workbench.engines.assembly.placed import Placed, added_message
from dsh_workbench.engines.messages.prompt import prompt_text
from dsh_workbench.engines.messages.session_config import SessionConfig


def merge_system(placed: Sequence[Placed], config: SessionConfig) -> tuple[list[Placed], list[str]]:
    """Also returns the rules whose text had to move up into the leading prompt."""
    first = next((index for index, item in enumerate(placed) if item.node.role != "system"), len(placed))
    is_sectioned = config.prompt.is_sectioned
    stranded = _stranded(placed, first, config.system_in_history)
    stranded |= _prompts_to_raise(placed, first, stranded)
    order = [*range(first), *sorted(stranded), *(index for index in range(first, len(placed)) if index not in stranded)]
    parts: list[Placed] = []
    own: int | None = None
    result: list[Placed] = []
    later = count(1)  # not the position: with a new id at each step, every record would store the prompt again
    for is_system, group in groupby((placed[index] for index in order), key=lambda item: item.node.role == "system"):
        run = list(group)
        if not is_system:
            result += run
            continue
        if is_sectioned:
            leads_with_added_text = not result and any(item.is_added for item in run)
            result += [_joined(run, 0, is_sectioned)] if leads_with_added_text else run
            continue
        for item in run:
            if item.is_added or own is None:
                own = own if item.is_added else len(parts)
                parts.append(item)
            else:
                parts[own] = item  # DSH's update replaces DSH's part
        result.append(_joined(parts, next(later) if result else 0, is_sectioned))
    return result, [rule for index in sorted(stranded) if placed[index].is_added for rule in placed[index].rules]


def _stranded(placed: Sequence[Placed], first: int, in_history: bool) -> set[int]:
    """Later system messages that the model cannot take where they are: the wire puts each after a user turn."""
    stranded: set[int] = set()
    waiting: list[int] = []
    follows_user = False
    for index in range(first, len(placed) + 1):
        role = placed[index].node.role if index < len(placed) else "assistant"
        if role == "system":
            waiting.append(index)
        elif role == "assistant":
            if not (in_history and follows_user):
                stranded.update(waiting)
            waiting, follows_user = [], False
        elif role != "developer":
            follows_user = True
    return stranded


def _prompts_to_raise(placed: Sequence[Placed], first: int, stranded: set[int]) -> set[int]:
    """DSH's later prompts that must lead too, lest an old one overrule a newer, or added text go without any."""
    systems = [index for index, item in enumerate(placed) if item.node.role == "system"]
    prompts = [index for index in systems if not placed[index].is_added]
    last = max(stranded.intersection(prompts), default=-1)
    if prompts and (stranded or systems[0] != prompts[0]):
        last = max(last, prompts[0])
    return {index for index in prompts if first <= index <= last}


def _joined(parts: Sequence[Placed], index: int, is_sectioned: bool) -> Placed:
    if len(parts) == 1 and (index == 0 or not parts[0].is_added):
        return parts[0]
    text = "\n\n".join(prompt_text(part.node, is_sectioned) for part in parts)
    return Placed(added_message(f"system:{index}", "system", text), tuple(rule for p in parts for rule in p.rules))
