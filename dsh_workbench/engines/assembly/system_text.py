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
    """Returns the messages with their system text merged, and the rules whose text moved up into the leading prompt."""
    first = next((index for index, item in enumerate(placed) if item.node.role != "system"), len(placed))
    is_sectioned = config.prompt.is_sectioned
    misplaced = _misplaced(placed, first, config.system_in_history)
    misplaced |= _prompts_to_raise(placed, first, misplaced)
    order = [
        *range(first),
        *sorted(misplaced),
        *(index for index in range(first, len(placed)) if index not in misplaced),
    ]
    parts: list[Placed] = []
    dsh_part: int | None = None  # the index of DSH's own prompt in `parts`
    result: list[Placed] = []
    # Ids count the merged prompts. An id by position would change at each step, and every record store the text again.
    later = count(1)
    for is_system, group in groupby((placed[index] for index in order), key=lambda item: item.node.role == "system"):
        run = list(group)
        if not is_system:
            result += run
            continue
        if is_sectioned:
            leads_with_added_text = not result and any(item.is_added for item in run)
            if leads_with_added_text:
                result.append(_joined(run, 0, is_sectioned))
            else:
                result += run
            continue
        for item in run:
            if item.is_added:
                parts.append(item)
            elif dsh_part is None:
                dsh_part = len(parts)
                parts.append(item)
            else:
                parts[dsh_part] = item  # an update replaces DSH's earlier prompt
        result.append(_joined(parts, next(later) if result else 0, is_sectioned))
    moved = [placed[index] for index in sorted(misplaced)]
    return result, [rule for item in moved if item.is_added for rule in item.rules]


def _misplaced(placed: Sequence[Placed], first: int, in_history: bool) -> set[int]:
    """The later system messages that the model cannot take where they are: one can be sent only after a user turn."""
    misplaced: set[int] = set()
    waiting: list[int] = []
    follows_user = False
    for index in range(first, len(placed) + 1):
        role = placed[index].node.role if index < len(placed) else "assistant"
        if role == "system":
            waiting.append(index)
        elif role == "assistant":
            if not (in_history and follows_user):
                misplaced.update(waiting)
            waiting, follows_user = [], False
        elif role != "developer":
            follows_user = True
    return misplaced


def _prompts_to_raise(placed: Sequence[Placed], first: int, misplaced: set[int]) -> set[int]:
    """DSH's later prompts that must move to the front too.

    Otherwise an old prompt could overrule a newer one, or added text could lead without any prompt of DSH's.
    """
    systems = [index for index, item in enumerate(placed) if item.node.role == "system"]
    prompts = [index for index in systems if not placed[index].is_added]
    last = max(misplaced.intersection(prompts), default=-1)
    if prompts and (misplaced or systems[0] != prompts[0]):
        last = max(last, prompts[0])
    return {index for index in prompts if first <= index <= last}


def _joined(parts: Sequence[Placed], index: int, is_sectioned: bool) -> Placed:
    if len(parts) == 1 and (index == 0 or not parts[0].is_added):
        return parts[0]
    text = "\n\n".join(prompt_text(part.node, is_sectioned) for part in parts)
    rules = tuple(rule for part in parts for rule in part.rules)
    return Placed(added_message(f"system:{index}", "system", text), rules)
