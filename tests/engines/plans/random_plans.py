"""Plans drawn by chance from what the rules allow."""

from dsh_workbench.engines.messages import editing
from dsh_workbench.engines.messages.tokens import span_tokens
from tests.support.plans import drop, edit, mask, summarise


def random_operations(dice, context):
    """Never empty, and never without effect: the last message is always edited."""
    units = []
    for node in context:
        if node.role == "tool":
            units[-1].append(node)
        else:
            units.append([node])
    changes = [edit(context[-1], f"The end, take {dice.random()}.")]
    units = units[:-1]
    while units:
        count = dice.randint(1, 3)
        span, units = [node for unit in units[:count] for node in unit], units[count:]
        action = dice.choice(["keep", "drop", "summarise", "mask", "edit"])
        if any(node.role == "system" for node in span):
            continue
        if action == "drop":
            changes.append(drop(span[0], span[-1]))
        elif action == "summarise" and span_tokens(span) > 30:
            changes.append(summarise(span[0], span[-1]))
        elif action == "mask":
            changes += [mask(node) for node in span if node.role == "tool"]
        elif action == "edit":
            for node in (node for node in span if not editing.edit_obstacle(node)):
                changes.append(edit(node, f"改 \ud83d {dice.random()}", dice.choice(editing.editable_blocks(node))))
    dice.shuffle(changes)
    return changes
