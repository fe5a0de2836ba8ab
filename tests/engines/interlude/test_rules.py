import msgspec
import pytest

from dsh_workbench.engines.interlude import advance, agency, memory, mood, todos
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import DAY, HOUR, MINUTE, to_iso
from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.forecast import outlook
from dsh_workbench.engines.qq.dedupe import SeenMessages
from tests.engines.interlude.support import CONFIG, NOW, at, state_of, todo


@pytest.mark.parametrize(
    ("origin", "disclosure", "contact", "reason", "recheck"),
    [
        ("promise", "ordinary", "09:40", agency.AVAILABLE, "10:30"),
        ("promise", "personal", "09:40", "privacy-insufficient", "10:30"),
        ("life-event", "ordinary", "09:40", "minimum-proactive-interval", "10:40"),
        ("life-event", "ordinary", "09:00", "schedule-occupied", "10:30"),
        ("practical-update", "ordinary", "09:00", agency.AVAILABLE, "10:30"),
    ],
)
def test_example_5_agency(origin, disclosure, contact, reason, recheck):
    state = state_of()
    agency.set_window(state, CONFIG.agency, NOW, None, activity_load="occupied", privacy="shared")
    case = (state.agency_window, agency.Candidate(origin, disclosure, at("20:00")), at(contact), CONFIG.agency, NOW)
    assert (agency.capacity(*case), agency.recheck_at(*case)) == (reason, at(recheck))


def candidate(**changes):
    proposed = {"participantId": "p", "origin": "promise", "disclosure": "ordinary", "outcome": "send-now"}
    proposed |= {"motive": "news", "sourceEntryIds": [2, 9, 1]}
    return agency.candidate_from(proposed | changes, ["p"], [1, 2], CONFIG.agency, NOW)


def test_candidates_are_checked_and_clamped():
    wish = candidate(expiresAt=to_iso(NOW + 3 * DAY), notBefore=to_iso(NOW + HOUR), willingness=7)
    assert (wish.expires_at, wish.not_before, wish.willingness) == (NOW + DAY, NOW + HOUR, 1)
    assert wish.identity == ("p", "promise", (1, 2))
    assert candidate(expiresAt=5, notBefore=to_iso(NOW), willingness="high") == candidate()
    faults = {"participantId": "q", "origin": "whim", "motive": None, "sourceEntryIds": None, "outcome": ""}
    assert [candidate(**{key: value}) for key, value in faults.items()] == [None] * 5


def shift(state, time, amount):
    tipped = mood.shift(state, CONFIG.alter_system, at(time), amount)
    return tipped, round(mood.threshold(state.alter, CONFIG.alter_system, at(time)), 4)


@pytest.fixture
def serious():
    state = state_of()
    steps = [shift(state, *step) for step in (("10:00", 4), ("10:01", 4), ("10:02", 3))]
    assert steps == [(False, 9.7), (False, 9.4), (True, 9.1)]
    return state


def test_example_6_trigger(serious):
    alter, offset = serious.alter, serious.alter.emotional_offset
    assert (offset.direction, round(offset.intensity, 4)) == ("serious", 1.2088)
    assert (alter.alter_weight, alter.alter_value) == (1, 0)


def test_example_7_fading(serious):
    for time, amount, weight in (("10:10", -4, 0.4), ("10:11", 2, 0.5), ("10:12", -3, 0)):
        shift(serious, time, amount)
        assert serious.alter.alter_weight == weight
    assert (serious.alter.emotional_offset, serious.alter.alter_value) == (None, -5)


def test_example_8_cooldown(serious):
    steps = [shift(serious, *step) for step in (("10:03", 5), ("10:04", 5), ("10:07", 1))]
    assert steps == [(False, 8.8), (False, 8.5), (True, 8.2)]
    assert round(serious.alter.emotional_offset.intensity, 4) == 1.3415


def test_example_9_facts_are_ranked_and_injected():
    state = state_of()
    for scope, importance, days in (("general", 0.5, 0), ("promise", 0.5, 60), ("event", 0.9, 30)):
        memory.add_fact(state, NOW - days * DAY, f"known {scope}", scope, importance)
    assert [round(memory.score(fact, NOW).total, 4) for fact in memory.ranked(state, NOW)] == [0.6802, 0.6453, 0.575]
    block = Character(state, Config.validated(runtime={"memoryLimit": 2}), "en").block(NOW)
    assert [f"known {scope}" in block for scope in ("event", "promise", "general")] == [True, True, False]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_overlay_and_continuity_are_injected(language):
    state = state_of()
    assert Character(state, CONFIG, language).block(NOW) == ""
    for layer, content in (("world", "rain"), ("character", "tired"), ("world", "snow")):
        memory.set_overlay(state, NOW, layer, content)
    memory.set_continuity(state, NOW, "They met {twice}.")
    assert [(entry.id, entry.evidence) for entry in state.overlay] == [("o2", 1), ("o1", 2)]
    block = Character(state, CONFIG, language).block(NOW)
    assert [words in block for words in ("snow", "They met {twice}.", "rain")] == [True, True, False]


def test_example_13_dedupe():
    seen = SeenMessages()
    assert [seen.accept("m", seconds * 1000) for seconds in (0, 599, 600)] == [True, False, True]


def test_seen_messages_evict_the_oldest_and_survive_being_stored():
    seen = SeenMessages(max_entries=2)
    assert all(seen.accept(name, NOW) for name in ("z", "b", None, "", None, "c"))
    seen = msgspec.json.decode(msgspec.json.encode(seen), type=SeenMessages)
    assert [seen.accept(name, NOW) for name in "cbz"] == [False, False, True]


def busy_morning():
    stuck = todo("i4", at("09:00"), "followup", status="delivering", deliveringAt=at("09:57:30"))
    reminders = [todo("i1", at("03:59")), todo("i2", at("04:00")), todo("i3", at("09:59:30"))]
    return state_of(reachedOut=6, intents=[*reminders, stuck])


def test_example_14_scan():
    state = busy_morning()
    found = todos.scan(state, CONFIG, NOW)
    groups = (found.expired, found.recovered, [found.lead], found.bundled)
    assert [[intent.id for intent in group] for group in groups] == [["i1"], ["i4"], ["i2"], ["i4"]]
    todos.deliver(state, found.lead, NOW)
    assert [intent.status for intent in state.intents] == ["expired", "delivered", "pending", "delivered"]
    assert (state.reached_out, state.intents[3].bundled_into) == (7, "i2")


def test_example_14_failing_sends_ask_the_model_once():
    state, seen = state_of(intents=[todo("i1", at("09:59"))]), []
    for now in map(at, ("10:00", "10:05", "10:10")):
        lead = todos.scan(state, CONFIG, now).lead
        to_resend = lead.pending_remaining
        todos.fail(lead, now, "offline", "One! Two!", ["Two!"])
        seen.append((to_resend, lead.status))
        assert todos.scan(state, CONFIG, now + MINUTE).lead is None
    assert seen == [(None, "pending"), (["Two!"], "pending"), (["Two!"], "failed")]


def test_a_resend_carries_no_newer_to_do_and_clears_its_text():
    state = state_of(intents=[todo("i1", at("09:59")), todo("i2", at("10:02"))])
    todos.fail(todos.scan(state, CONFIG, NOW).lead, NOW, "offline", "One!", ["One!"])
    todos.deliver(state, todos.scan(state, CONFIG, at("10:05")).lead, at("10:05"))
    first, second = state.as_json()["intents"]
    assert (first["status"], second["status"]) == ("delivered", "pending")
    assert not first.keys() & {"pendingText", "pendingRemaining"}


def test_a_blocked_to_do_does_not_block_the_rest():
    state = state_of(reachedOut=6, intents=[todo("i1", at("09:00"), "followup"), todo("i2", at("10:30"))])
    assert [reason for _, reason in todos.scan(state, CONFIG, NOW).held] == ["daily-quota"]
    assert todos.scan(state, CONFIG, at("10:31")).lead.id == "i2"


def test_silent_advances_do_not_starve_follow_ups():
    state = state_of(lastAssistantAt=at("09:50"), intents=[todo("i1", at("09:00"), "followup")])
    assert todos.scan(state, CONFIG, NOW).lead.id == "i1"


def test_a_delivery_under_way_is_not_recovered_early():
    state = busy_morning()
    found = todos.scan(state, CONFIG, NOW - 1)
    assert (found.recovered, found.lead) == ([], None)


@pytest.mark.parametrize("draw", [0, 0.5, 0.999])
def test_example_15_advance(draw):
    state = state_of(lastAssistantAt=at("09:15"), lastAutoAdvanceAt=at("09:14"), lastAutoMessageAt=at("08:01"))
    assert advance.advance_cause(state, CONFIG, NOW, draw) == "interval"
    assert advance.reason_for_silence(state, CONFIG, NOW) == "message-interval"
    state.last_auto_message_at, state.last_assistant_at = at("08:00"), at("09:23")
    assert advance.reason_for_silence(state, CONFIG, NOW) is None
    assert advance.advance_cause(state, CONFIG, NOW, draw) is None


def test_an_advance_counts_towards_the_quota_and_its_mode_does_not_linger():
    state = state_of(reachedOut=5)
    assert advance.begin_advance(state, CONFIG, NOW) is None
    advance.finish_advance(state, NOW, 2)
    assert (state.advance_mode, advance.reason_for_silence(state, CONFIG, at("13:00"))) == (None, "daily-quota")


def test_the_forecast_changes_nothing_and_agrees_with_scans():
    state = busy_morning()
    todos.add_todo(state, NOW, "held", at("12:00"), "followup")
    todos.add_todo(state, NOW, "night", at("23:30"), "reminder")
    before, scanned = state.as_json(), []
    happenings = outlook(Character(state, CONFIG, "en"), NOW, NOW + DAY).happenings
    assert state.as_json() == before
    for now in range(NOW, NOW + DAY + 1, 30_000):
        found = todos.scan(state, CONFIG, now)
        scanned += [(now // MINUTE, "expired", intent.summary) for intent in found.expired]
        if found.lead:
            scanned.append((now // MINUTE, "sent", found.lead.summary))
            todos.deliver(state, found.lead, now)
    assert [(h.time // MINUTE, h.kind, h.subject) for h in happenings if h.kind in ("sent", "expired")] == scanned
    assert [subject for *_, subject in scanned] == ["i1", "i2", "i3", "held", "night"]
