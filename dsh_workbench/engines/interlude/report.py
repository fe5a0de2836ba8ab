"""What `interlude show` prints."""

from collections.abc import Iterator

from dsh_workbench.engines.interlude.clock import local, parse_moment
from dsh_workbench.engines.interlude.store import load_character, no_state
from dsh_workbench.engines.jsontext import Json
from dsh_workbench.engines.log.session import Session


def character_report(session: Session, now: int, at: str | None) -> tuple[Json, list[str]]:
    if not (character := load_character(session)):
        raise no_state()
    zone = character.config.zone
    moment = parse_moment(at, zone, now) if at else now
    report = {
        "state": character.state.as_json(),
        "block": character.block(moment),
        "at": local(moment, zone).isoformat(timespec="minutes"),
        "wake_ups": character.wakes_up,
    }
    unrun = "We do not run this character: dsh-hds-interlude is installed, or the session is not role-play."
    return report, [] if character.is_run else [unrun]


def report_lines(report: Json) -> Iterator[str]:
    state = report["state"]
    yield f"{report['at']}; wake-ups are {'on' if report['wake_ups'] else 'off'}"
    for heading, key, text in (("Facts", "facts", "content"), ("To-dos", "intents", "summary")):
        yield f"\n{heading}: {len(state.get(key, ()))}"
        yield from (f"  {item['id']:5}{item.get('status', ''):11}{item[text]}" for item in state.get(key, ()))
    yield f"\n{report['block'] or 'No block would be injected.'}"
