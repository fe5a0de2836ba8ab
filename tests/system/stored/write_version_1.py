"""Wrote `version-1/`. It runs only in a checkout of commit 940a86e, as someone who may create /fixture:

PYTHONPATH=. python write_version_1.py
"""

import json
from itertools import count
from pathlib import Path

from click.testing import CliRunner
from dsh_workbench.engines.assembly.actions import apply_strategy
from dsh_workbench.engines.curation.desk import Desk
from dsh_workbench.engines.curation.plan import Operation
from dsh_workbench.engines.curation.projection import Projector
from dsh_workbench.engines.curation.queue import Job, Queue
from dsh_workbench.engines.log.events import text_block
from dsh_workbench.engines.log.home import Home
from dsh_workbench.engines.log.wire import wire_request
from dsh_workbench.engines.preferences import remember
from dsh_workbench.engines.qq.ledger import Contact, Delivery, Message, changing
from dsh_workbench.engines.refusal import say
from dsh_workbench.engines.tavern.actions import attach
from dsh_workbench.engines.tavern.shelf import Shelf
from dsh_workbench.engines.workbench import Workbench
from dsh_workbench.keymap import all_bindings
from msgspec.structs import replace

from dsh_workbench import cli
from dsh_workbench.engines.assembly.builtins import BUILTINS, SLOT_FIRST, text_rule
from dsh_workbench.engines.assembly.library import Library
from dsh_workbench.engines.curation import apply as applying
from dsh_workbench.engines.curation.draft import Summary
from dsh_workbench.engines.curation.review import Review
from dsh_workbench.engines.interlude import corrections, store
from dsh_workbench.engines.interlude.outbox import Letter, Outbox, save_outbox
from dsh_workbench.engines.interlude.tools import TOOLS
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.qq import actions as qq
from tests.support.logs import START, conversation
from tests.support.plans import Messages, apply, drop, edit, mask, plan, summarise

ROOT, NOW = Path("/fixture"), START + 60_000
ids = count(1)
bench = Workbench(Home(ROOT / "home"), {}, ROOT / "workbench", lambda: NOW, lambda: f"id{next(ids)}")
Workbench.of_user = lambda _home: bench


def session(name):
    log = conversation(name).turn("And the tests?", "They pass.", thought="Run them.").turn("Thanks.", "Welcome.")
    return log.write(bench.home)


def printed(*words):
    return json.loads(CliRunner().invoke(cli.root, [*words, "--json"], catch_exceptions=False).stdout)


def write_records():
    found = Messages(log := session("curated"))
    apply(bench, log, mask(found.results[0]), edit(found.replies[1], "The cache was off."))
    apply(bench, log, drop(*found.turn(3)))
    applying.undo_change(bench, log)
    apply(bench, log, replace(summarise(*found.turn(2), text="打开了缓存。"), writer=("p", "m")))
    applying.apply_to_branch(bench, log, plan())


def write_draft():
    desk = Desk(bench, session("drafted"))
    desk.adopt(desk.read())
    draft, turns = desk.draft, desk.draft.outline.turns
    draft.mark([turns[0].positions[2]], "mask")
    draft.mark(turns[1].positions, "summarise")
    draft.mark(turns[2].positions, "drop")
    draft.edit(turns[3].positions[0], {0: "And the linter?"})
    review = Review(draft)
    review.set_summary(review.unwritten[0], Summary("打开了缓存。", ("p", "m")))
    desk.workshop.strategy = desk.workshop.strategy.changed(name="Unsaved")
    desk.save()
    return {"draft": wire_request(review.result(), desk.session.setup)}


def write_role_play():
    story = read_session(session("story"))
    tavern = BUILTINS[SLOT_FIRST]
    mine = tavern.changed(name="我的策略", rules=[*tavern.rules, text_rule("own", "Be brief.", delivery="pre-step")])
    apply_strategy(bench, story, Library(bench).add(mine))
    for resource in Shelf(bench).import_files(sorted(Path("dsh_workbench/demo/tavern").glob("*.json"))):
        attach(bench, story, resource)
    store.start_character(bench, story)
    corrections.put_settings(bench, story, {"story.character.name": "阿澜", "timeZone": "Asia/Shanghai"})
    with store.changing(bench, story) as character:
        TOOLS["interlude_memory"].checked(action="add", content="The lamp needs oil.").run(character, NOW)
    save_outbox(bench.home, "story", Outbox([Letter(NOW, 1, "reply", ["晚安。"])], story.next_seq))
    qq.accept(bench, "CONTACT", story, "阿禾")
    with changing(bench.home) as ledger:
        ledger.contacts["STRANGER"] = Contact(inbox=[Message("在吗？", NOW)])
        ledger.deliveries.append(Delivery(1, "CONTACT", NOW, "reply", ["晚安。"], 0, "sent", sent=1))


def write_queue():
    found = Messages(log := session("queued"))
    apply(bench, log, edit(found.prompts[4], "Many thanks."))
    Queue(log).put(Job(NOW - 2, plan(), read_session(log).ledger.changes[-1].seq))
    Queue(log).put(Job(NOW - 1, plan(drop(found.prompts[0])), problem=say("Message {seq} is gone.", seq=1).stored()))
    applying.queue_plan(
        bench, log, plan(mask(found.results[1]), summarise(*found.turn(2)), edit(found.replies[1], "It is off."))
    )
    filters = [
        Operation("filter", found.replies[3].seq, found.replies[3].seq),
        Operation("filter", found.prompts[2].seq, found.prompts[2].seq, content=[text_block("Faster?")]),
        Operation("filter", found.prompts[3].seq, found.prompts[3].seq, content=[]),
    ]
    applying.queue_plan(bench, log, plan(*filters, drop(found.replies[4])))
    queued = Projector().project(read_session(log), Queue(log).waiting()).session
    return {"queued": wire_request(queued.context, queued.setup)}


write_records()
expected = write_draft()
write_role_play()
remember(bench, language="zh_CN", approved_hosts=("relay.example",))
bench.settings_file.write_text("keys:\n" + "".join(f"  {name}: f9\n" for name in all_bindings()), "utf-8")
branch = next(log.id for log in bench.home.logs() if log.id.startswith("session-"))
commands = [f"{name} {target}" for name in ("request", "changes") for target in ("curated", branch)]
commands += ["request story", "strategy list", "tavern list", "tavern list story", "interlude show story", "qq status"]
expected["printed"] = {line: printed(*line.split()) for line in commands}
expected |= write_queue()
(ROOT / "expected.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n", "utf-8")
