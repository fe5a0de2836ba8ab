from datetime import date

import pytest

from dsh_workbench.engines.interlude import advance, clock, replanning, schedule, todos
from dsh_workbench.engines.interlude.clock import HOUR, MINUTE
from dsh_workbench.engines.interlude.config import Config
from tests.engines.interlude.support import CONFIG, NOW, at, block, scheduled, state_of, working_week
from tests.support.plans import refused

NEW_YORK = Config.validated(timeZone="America/New_York")
SPRING, AUTUMN = "2027-03-14", "2026-11-01"


def in_new_york(time, day):
    return at(time, day, NEW_YORK.time_zone)


def ids_on(state, day):
    return [found.id for found in schedule.blocks_on(state.preplan, date.fromisoformat(day))]


def projected(state, now, config=CONFIG):
    return [found.block.id for found in schedule.projection(state.preplan, config, now)]


def test_example_1_clock():
    moments = [clock.local(at(time), CONFIG.zone) for time in ("04:59", "05:00", "07:00", "22:00", "23:00")]
    assert list(map(clock.phase, moments)) == ["night", "morning", "morning", "night", "night"]
    assert [bool(CONFIG.rest_window_at(moment)) for moment in moments] == [True, True, False, False, True]
    assert clock.duration_parts(1565 * MINUTE) == [(1, "day"), (2, "hour")]


def test_example_2_expansion():
    assert ids_on(working_week(), "2026-09-21") == ["work", "film", "sleep"]
    assert ids_on(working_week(), "2026-09-28") == ["work", "gym", "sleep"]


@pytest.mark.parametrize(
    ("now", "blocks", "anchor"),
    [
        (at("16:00"), ["work", "film", "sleep"], at("17:00")),
        (at("21:00"), ["sleep"], None),
        (at("21:01"), ["sleep", "work"], at("09:00", "2026-09-22")),
        (at("01:00", "2026-09-22"), ["sleep", "work"], at("09:00", "2026-09-22")),
    ],
)
def test_example_3_projection_keeps_overnight_blocks(now, blocks, anchor):
    assert projected(working_week(), now) == blocks
    assert schedule.next_anchor(working_week().preplan, CONFIG, now) == anchor


def test_example_4_tentative_blocks():
    assert [schedule.fnv1a(f"|2026-09-21|{name}") for name in ("walk", "tea")] == [521863960, 2005544993]
    granular = Config.validated(schedulePreplan={"variationLevel": "granular"})
    walk, tea = (
        block(name, f"{hour}:00", f"{hour}:30", "open", tentative=True) for name, hour in (("walk", 15), ("tea", 16))
    )
    state = scheduled({"monday": [walk, tea]})
    assert (projected(state, NOW, granular), projected(state, NOW)) == (["walk"], [])
    veiled = [schedule.projection(state.preplan, granular, at(time))[0].is_undisclosed for time in ("12:59", "13:00")]
    assert veiled == [True, False]


def test_a_schedule_never_runs_out():
    assert projected(working_week(), at("16:00", "2031-09-22")) == ["work", "gym", "sleep"]


def test_anchors_steer_advances():
    state = working_week()
    state.last_auto_advance_at = state.last_assistant_at = at("16:50")
    assert [advance.advance_cause(state, CONFIG, at(time), 0.5) for time in ("16:59", "17:00")] == [None, "anchor"]
    unanchored = Config.validated(schedulePreplan={"anchorAutoAdvance": False})
    assert advance.advance_cause(state, unanchored, at("17:00"), 0.5) is None
    advance.begin_advance(state, CONFIG, at("17:00"))
    assert advance.advance_cause(state, CONFIG, at("17:01"), 0.5) is None


@pytest.mark.parametrize(("day", "hours"), [(SPRING, 7), (AUTUMN, 9)])
def test_blocks_and_rest_follow_the_wall_clock_when_daylight_saving_changes(day, hours):
    state = scheduled({"saturday": [block("sleep", "23:00", "07:00")]}, config=NEW_YORK)
    (sleep,) = schedule.projection(state.preplan, NEW_YORK, in_new_york("00:30", day))
    assert (sleep.end, sleep.end - sleep.start) == (in_new_york("07:00", day), hours * HOUR)
    edges = (sleep.start - 1, sleep.start, sleep.end - 1, sleep.end)
    assert [bool(NEW_YORK.rest_window_at(clock.local(t, NEW_YORK.zone))) for t in edges] == [False, True, True, False]


def test_a_block_in_the_skipped_hour_does_not_happen():
    state = scheduled({"sunday": [block("feed", "02:30", "03:00")]}, config=NEW_YORK)
    assert [projected(state, in_new_york("00:00", day), NEW_YORK) for day in (SPRING, AUTUMN)] == [[], ["feed"]]


@pytest.mark.parametrize(("day", "hours"), [(SPRING, 23), (AUTUMN, 25)])
def test_the_quota_lasts_a_local_day(day, hours):
    state, midnight = state_of(reachedOut=6, reachedOutDay=day), in_new_york("00:00", day) + hours * HOUR
    todos.tidy(state, NEW_YORK, midnight - 1)
    assert state.reached_out == 6
    todos.tidy(state, NEW_YORK, midnight)
    assert state.reached_out == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("9：00", "2027-03-14T13:00"),
        ("+1h 30m", "2027-03-14T07:30"),
        ("-1d", "2027-03-13T06:00"),
        ("2027-03-14 02:30", "2027-03-14T07:30"),
        ("2026/11/1 1:30", "2026-11-01T05:30"),
        ("2026-11-01T01:30-05:00", "2026-11-01T06:30"),
        ("2026年9月21日 18:30", "2026-09-21T22:30"),
        ("2026-09-21T02:00:00.000Z", "2026-09-21T02:00"),
    ],
)
def test_typed_moments(text, expected):
    assert clock.to_iso(clock.parse_moment(text, NEW_YORK.zone, in_new_york("01:00", SPRING)))[:16] == expected


@pytest.mark.parametrize("text", ["", "soon", "25:00", "2026-02-30", "0001-01-01", "+9999999d", "01/02/2026"])
def test_what_is_no_time_is_refused(text):
    with refused("invalid-time"):
        clock.parse_moment(text, CONFIG.zone, NOW)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("01-03 08:00", "2027-01-03 08:00"),
        ("12-30 08:00", "2026-12-30 08:00"),
        ("明天 8:00", "2027-01-01 08:00"),
        ("明天下午3点半", "2027-01-01 15:30"),
        ("Tomorrow", "2027-01-01 22:00"),
        ("6pm", "2027-01-01 18:00"),
        ("12am", "2027-01-01 00:00"),
        ("2h", "2027-01-01 00:00"),
        ("in 10 minutes", "2026-12-31 22:10"),
        ("8:00", "2027-01-01 08:00"),
        ("22:00", "2026-12-31 22:00"),
    ],
)
def test_everyday_ways_to_write_a_time(text, expected):
    assert clock.parse_moment(text, CONFIG.zone, at("22:00", "2026-12-31")) == at(*reversed(expected.split()))


@pytest.mark.parametrize("text", ["1900-01-01", "9999-01-01 08:00"])
def test_a_far_year_is_refused_as_such(text):
    with refused("invalid-time", "outside the years"):
        clock.parse_moment(text, CONFIG.zone, NOW)


def test_typed_days():
    counts = [len(replanning.parse_days(text, CONFIG, NOW)) for text in ("daily", "每天", "Weekdays", "周末")]
    assert counts == [7, 7, 5, 2]
    assert replanning.parse_days("Sat - Mon, ", CONFIG, NOW) == ["saturday", "sunday", "monday"]
    assert replanning.parse_days("周一到周二、星期天", CONFIG, NOW) == ["monday", "tuesday", "sunday"]
    assert replanning.parse_days("2026/9/22", CONFIG, NOW) == ["2026-09-22"]
    for text in ("", "s", "mon-", "someday"):
        with refused("invalid"):
            replanning.parse_days(text, CONFIG, NOW)


def put(state, day, start, end, old=None, label="tea"):
    replanning.put_block(state, CONFIG, NOW, [day], old, start=start, end=end, label=label, kind="open")


@pytest.mark.parametrize(
    ("day", "start", "end", "cause"),
    [
        ("monday", "soon", "08:00", "two different times"),
        ("monday", "08:00", "8:00", "two different times"),
        ("monday", "16:00", "17:30", "overlaps “work”"),
        ("2026-09-22", "16:00", "17:30", "overlaps “work”"),
        ("monday", "7:30", "9点半", "Not saved"),
        ("sunday", "23:30", "9:30", "overlaps “work”"),
        ("tuesday", "6", "8", "overlaps “sleep”"),
        ("2026-09-22", "6", "8", "overlaps “sleep”"),
        ("2026-09-27", "11pm", "10am", "overlaps “work”"),
        ("2026-09-01", "07:00", "08:00", "past"),
    ],
)
def test_a_block_that_would_not_happen_is_refused(day, start, end, cause):
    with refused("invalid", cause):
        put(working_week(), day, start, end)


def test_a_thirteenth_block_is_refused():
    state = state_of()
    for hour in range(12):
        put(state, "friday", f"{hour}:00", f"{hour}:30")
    with refused("invalid", "at most 12"):
        put(state, "friday", "20:00", "21:00")


def test_edits_reach_the_days_that_the_plugin_reads():
    state = working_week()
    put(state, "tuesday", "8:00", "12:00", old=("tuesday", "work"))
    assert [(b["id"], b["start"]) for b in state.preplan.materialized_days[1]["blocks"]] == [("work", "08:00")]
    replanning.skip_block(state, CONFIG, NOW, "2026-09-22", "work")
    assert (state.preplan.materialized_days[1]["blocks"], ids_on(state, "2026-09-29")) == ([], ["work"])
    replanning.remove_exception(state, CONFIG, NOW, "2026-09-22")
    assert ids_on(state, "2026-09-22") == ["work"]


@pytest.mark.parametrize("regimes", [None, "week", [None, 3, {"id": "x"}, {"weekly": [], "from": "soon"}]])
def test_a_malformed_proposal_keeps_the_schedule(regimes):
    state = working_week()
    assert not replanning.propose(state, CONFIG, NOW, "replace", "", regimes, regimes)
    assert state.preplan.regimes == working_week().preplan.regimes
