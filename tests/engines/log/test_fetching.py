from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.reader import fetch_lines, read_session
from tests.support.logs import LogBuilder


def test_each_row_is_found_whichever_tail_it_is_read_from(env):
    builder = LogBuilder()
    for number in range(30):
        builder.turn(f"Question {number}", "Answer")
    session = read_session(log := builder.write(env.home))
    rows = list(frames.read_lines(log))[1:]
    assert len(frames.tails(log)) > 4
    assert [fetch_lines(session, [seq])[seq] for seq in range(len(rows))] == rows
