from dsh_workbench.engines.curation.desk import Desk
from dsh_workbench.engines.jsontext import dumps
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.session import Session
from tests.support.logs import LogBuilder


def test_a_held_session_is_followed_by_its_new_rows_alone(bench, monkeypatch):
    builder = LogBuilder().turn("One", "1", outputs=["out"])
    desk = Desk(bench, log := builder.write(bench.home))
    desk.held = True
    first, known = desk.read(), len(builder.rows)
    builder.turn("Two", "2")
    fed, feed = [], Session.feed
    for row in builder.rows[known:]:  # so that the turn is open at most readings
        with log.path.open("ab") as file:
            frames.write_rows(file, [line := dumps(row) + b"\n"], compressed=True)
        with monkeypatch.context() as patch:
            patch.setattr(Session, "feed", lambda session, line: (fed.append(line), feed(session, line)))
            followed = desk.read().session
        assert fed == [line, *followed.closing_rows]
        assert followed.context == read_session(log).context
        fed.clear()
    assert first.nodes[-1].text == first.session.context[-1].text == "1"
