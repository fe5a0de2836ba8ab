"""What `interlude show` prints."""

from collections.abc import Iterator

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.interlude import agency, memory, mood, todos
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import local, parse_moment
from dsh_workbench.engines.interlude.forecast import outlook
from dsh_workbench.engines.interlude.outbox import load_outbox
from dsh_workbench.engines.interlude.store import load_character, naming_backups, no_state
from dsh_workbench.engines.log.session import Session

_OUTBOX_SHOWN = 10


def character_report(env: Environment, session: Session, at: str | None) -> tuple[Json, list[str]]:
    """`state` is as stored. For a later time, the rest is as simulated until then."""
    with naming_backups(env, session):
        if not (character := load_character(session)):
            raise no_state()
    zone, now = character.config.zone, env.now()
    moment = parse_moment(at, zone, now) if at else now
    then = outlook(character, now, moment).character
    report = {
        "state": character.state.as_json(),
        "block": then.block(moment),
        "at": _time(character, moment),
        "wake_ups": character.wakes_up,
        "simulated": moment > now,
        **_state_at(then, max(moment, now)),
        "outbox": [
            {"at": _time(then, said.time), "cause": said.cause, "chunks": said.chunks, "withheld": said.withheld}
            for said in load_outbox(session.log.home, session.id).entries[-_OUTBOX_SHOWN:]
        ],
    }
    unrun = "We do not run this character: dsh-hds-interlude is installed, or the session is not role-play."
    return report, [] if character.is_run else [unrun]


def _time(character: Character, instant: int) -> str:
    return local(instant, character.config.zone).isoformat(timespec="minutes")


def _state_at(character: Character, moment: int) -> Json:
    state, config = character.state, character.config
    window, offset = agency.assumed_window(state, moment), mood.shown_offset(state.alter, config.alter_system)
    promises, follow_ups = todos.contact_hindrances(state, config, moment)
    facts = [*memory.ranked(state, moment), *(fact for fact in state.facts if fact.status != "active")]
    return {
        "mood": {
            "total": state.alter.alter_value,
            "threshold": round(mood.threshold(state.alter, config.alter_system, moment), 2),
            "turned": offset and offset.direction,
        },
        "agency": {
            "situation": [window.activity_load, window.privacy, window.device_access],
            "promises": promises or "allowed",
            "follow_ups": follow_ups or "allowed",
            "contacts_today": todos.contacts_today(state, config, moment),
            "contacts_a_day": config.proactive.max_per_day,
        },
        "todos": [
            {"id": todo.id, "due": _time(character, todo.due_at), "summary": todo.summary, "status": status, "why": why}
            for todo in sorted(state.intents, key=lambda todo: todo.due_at)
            for status, why in [todos.status_of(todo, state, config, moment, character.wakes_up)]
        ],
        "facts": [
            {"id": f.id, "score": round(memory.score(f, moment).total, 2), "status": f.status, "content": f.content}
            for f in facts
        ],
    }


def report_lines(report: Json) -> Iterator[str]:
    yield f"{report['at']}; wake-ups are {'on' if report['wake_ups'] else 'off'}"
    if report["simulated"]:
        yield "Simulated until then, as if wake-ups were on and nobody wrote."
    turned = report["mood"]["turned"]
    yield "\nMood: {total:+g} of ±{threshold:g}".format_map(report["mood"]) + (f"; turned {turned}" if turned else "")
    yield f"Agency: {', '.join(report['agency']['situation'])}"
    yield "  promises: {promises}; follow-ups: {follow_ups}".format_map(report["agency"])
    yield "  {contacts_today} of {contacts_a_day} contacts today".format_map(report["agency"])
    yield f"\nTo-dos: {len(report['todos'])}"
    for todo in report["todos"]:
        yield "  {id:5}{due}  {status:11}{summary}".format_map(todo) + (f" ({todo['why']})" if todo["why"] else "")
    yield f"\nFacts: {len(report['facts'])}"
    yield from map("  {id:5}{score:.2f}  {status:11}{content}".format_map, report["facts"])
    yield "\nOutbox, latest last:" if report["outbox"] else "\nOutbox: empty"
    for said in report["outbox"]:
        text = f"withheld: {said['withheld']}" if said["withheld"] else " | ".join(said["chunks"])
        yield f"  {said['at']}  {said['cause']:9}{text}"
    yield f"\n{report['block'] or 'No block would be injected.'}"
