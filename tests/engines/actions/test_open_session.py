from dsh_workbench.engines.actions import open_session as open_session_module
from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base import forking
from dsh_workbench.engines.base.jsontext import dumps
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.session import Session
from tests.support.logs import LogBuilder


def test_a_held_session_is_followed_by_its_new_rows_alone(env, monkeypatch):
    builder = LogBuilder().turn("One", "1", outputs=["out"])
    open_session = OpenSession(env, log := builder.write(env.home))
    open_session.held = True
    first, known = open_session.read(), len(builder.rows)
    builder.turn("Two", "2")
    fed, feed = [], Session.feed
    for row in builder.rows[known:]:  # so that the turn is open at most readings
        with log.path.open("ab") as file:
            frames.write_rows(file, [line := dumps(row) + b"\n"], compressed=True)
        with monkeypatch.context() as patch:
            patch.setattr(Session, "feed", lambda session, line: (fed.append(line), feed(session, line)))
            followed = open_session.read().session
        assert fed == [line, *followed.closing_rows]
        assert followed.context == read_session(log).context
        fed.clear()
    assert first.nodes[-1].text == first.session.context[-1].text == "1"


def test_a_head_start_is_used_only_while_the_log_is_unchanged(env, monkeypatch):
    monkeypatch.setattr(open_session_module, "_HEAD_START", range(1 << 20))
    monkeypatch.setattr(forking, "is_available", lambda: True)
    builder = LogBuilder().turn("One", "1")
    early, late = (OpenSession(env, builder.write(env.home)) for _ in range(2))
    for open_session in (early, late):
        open_session.start_reading()
    with monkeypatch.context() as patch:
        patch.setattr(open_session_module, "read_as_sent", None)
        assert early.read().nodes[-1].text == "1"
    builder.turn("Two", "2").write(env.home)
    assert late.read().nodes[-1].text == "2"
