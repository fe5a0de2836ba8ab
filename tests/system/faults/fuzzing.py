"""Changes one member of a log at a time, and runs every reading command on the result."""

import json
import random

from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.log.reader import read_session
from tests.engines.log.test_reading import members
from tests.support.logs import conversation, stored_lines
from tests.support.plans import Messages, apply, edit, mask, summarise
from tests.system.faults.support import succeed

VALUES = [None, 0, -1, 10**30, 2**62, 1.5, 1e308, "", "x", "\ud83d", "\0", [], [7], [[]], {}, {"a": 1}, True]


def curated_log(env, version=4):
    """With a strategy and a character, so that the commands reach as much code as they can."""
    builder = conversation(version=version, cwd="/shop")
    for seq in builder.seqs("assistant/message"):
        builder.rows[seq]["data"]["usage"] = {"inputTokens": 90 * seq, "outputTokens": 20, "cacheReadTokens": 10}
    builder.add("session/title", {"title": "Build", "messageSeqs": [], "source": {"kind": "user"}})
    log = builder.write(env.home, compressed=False)
    if version == 4:
        m = Messages(log)
        apply(env, log, mask(m.results[0]), edit(m.replies[1], "New cache."), summarise(*m.turn(2)))
        succeed(env, "strategy", "apply", "Lean history", "sample")
        store.start_character(env, read_session(log))
    return log


def write_rows(log, rows):
    log.path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def mutations(log, seed, count):
    """Writes each changed log in turn, and yields what was changed."""
    original, dice = stored_lines(log), random.Random(seed)
    for _ in range(count):
        rows = [json.loads(line) for line in original]
        row, owner, key = dice.choice([(row, *member) for row in rows for member in members(row)])
        change = f"{row['type']} {row.get('seq')}: {key}"
        if dice.random() < 0.15:
            del owner[key]
            change += " removed"
        else:
            owner[key] = dice.choice(VALUES)
            change += f" = {owner[key]!a}"
        write_rows(log, rows)
        yield change
