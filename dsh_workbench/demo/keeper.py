"""The lighthouse keeper's state, made the way the model would make it: through the interlude's tools."""

import tomllib
from pathlib import Path

from dsh_workbench.engines.base.files import save_record
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.interlude.clock import MINUTE
from dsh_workbench.engines.interlude.outbox import Outbox, OutboxEntry, save_outbox
from dsh_workbench.engines.interlude.tools import TOOLS
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.qq.actions import accept
from dsh_workbench.engines.qq.state import Contact, Delivery, Received, changing


def write_keeper(env: Environment) -> None:
    script = tomllib.loads(Path(__file__).with_name("keeper.toml").read_text("utf-8"))
    session, now = read_session(env.home.find("lighthouse")), env.now()
    save_record(env.home.shared.session(session.id).interlude_settings, store.OwnSettings({"story": script["story"]}))
    store.start_character(env, session)
    with store.changing(env, session) as character:
        for call in script["call"]:
            tool, minutes_ago = TOOLS[f"interlude_{call.pop('tool')}"], call.pop("minutes_ago")
            tool.validated(**call).run(character, now - minutes_ago * MINUTE)
    entries = [
        OutboxEntry(now - said["minutes_ago"] * MINUTE, 12, said["cause"], said["chunks"]) for said in script["said"]
    ]
    save_outbox(env.home, session.id, Outbox(entries, session.next_seq))
    _write_channel(env, session, entries[-1])


def _write_channel(env: Environment, session: Session, entry: OutboxEntry) -> None:
    """The channel stays off: this is what an earlier run of it would have left."""
    accept(env, "DEMO-APPRENTICE", session, "阿禾")
    with changing(env.home) as state:
        state.contacts["DEMO-STRANGER"] = Contact(inbox=[Received("请问灯塔可以参观吗？", entry.time)])
        sent = Delivery(1, "DEMO-APPRENTICE", entry.time, entry.cause, entry.chunks, 0, "sent", sent=len(entry.chunks))
        state.deliveries.append(sent)
