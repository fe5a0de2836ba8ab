import json

import pytest

from tests.support.logs import stored_lines
from tests.system.faults.fuzzing import curated_log, mutations, write_rows
from tests.system.faults.support import READING, run


@pytest.mark.parametrize(("version", "count"), [(4, 200), (3, 40), (0, 40)])
def test_every_reading_command_answers_or_refuses_whatever_a_row_holds(env, version, count):
    log, statuses = curated_log(env, version), set()
    for change in mutations(log, version, count):
        before = log.path.read_bytes()
        for command in READING:
            try:
                statuses.add(run(env, *command).exit_code)
            except Exception as error:
                error.add_note(f"{command} on {change}")
                raise
        assert log.path.read_bytes() == before
    assert statuses == {0, 1}


def change_row(log, kind, change):
    rows = [json.loads(line) for line in stored_lines(log)]
    change(next(row for row in rows if row["type"] == kind)["data"])
    write_rows(log, rows)


@pytest.mark.parametrize("value", [1e308, "\ud83d"], ids=["number", "half-a-pair"])
@pytest.mark.parametrize("command", [["request", "sample", "--before", "20"], ["undo", "sample"]], ids=lambda c: c[0])
def test_a_record_whose_original_row_is_garbled_is_refused(env, value, command):
    log = curated_log(env)
    change_row(log, "plugin:dsh-workbench/plan", lambda data: data["amended"][0].update(row=value))
    before, result = log.path.read_bytes(), run(env, *command)
    assert (result.exit_code, log.path.read_bytes()) == (1, before)


def test_the_doctor_reports_a_call_id_that_is_no_text(env):
    change_row(curated_log(env), "tool/result", lambda data: data["message"].update(toolCallId={"a": 1}))
    assert json.loads(run(env, "doctor", "sample", "--json").stdout)[0]["problems"]
