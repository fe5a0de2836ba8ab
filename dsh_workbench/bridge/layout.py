"""What the plugin must know of a home's files, so that most sessions never wait for Python or depend on it.

Installing writes this into `bridge.mjs`, which only spells ids as DSH and
dsh-hds-interlude do in file names. A pattern is a path in the home:
`{id}` and `{parent}` stand for the folder names of a session and its parent, `{stem}` for the name of its interlude
state, and `*` for the start of any name.
"""

from pathlib import Path

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.base.paths import plain
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.dsh.presence import REPORT_NAME

_FIELDS = {"ID": "{id}", "PARENT": "{parent}", "STEM": "{stem}", "ANY": "*"}


def layout_of(home: Home) -> Json:
    def pattern(path: Path) -> str:
        text = path.relative_to(home.sessions.parent).as_posix()
        for stand_in, field in _FIELDS.items():
            text = text.replace(stand_in, field)
        return text

    shared = home.shared
    own = shared.session("ID")

    def jobs_of(session: str) -> str:
        return pattern(shared.queue(session) / "ANY.json")

    def strategy_of(session: str) -> Json:
        return {"exists": pattern(shared.session(session).strategy), "unless": pattern(own.strategy_off)}

    # A later DSH's fork does not name its parent, so it could be any session. Python finds out which.
    nameless_fork = {"isSeeded": True, "parentSession": None}
    return {
        "home": plain(home.root),
        "needsPython": [
            {"exists": pattern(own.strategy)},
            {"exists": pattern(own.interlude_settings)},
            {"exists": jobs_of("ID")},
            {"exists": jobs_of("PARENT"), "header": {"isSeeded": True}},
            {"exists": jobs_of("ANY"), "header": nameless_fork},
            strategy_of("PARENT"),
            {**strategy_of("ANY"), "header": nameless_fork},
        ],
        "interludeState": pattern(home.interlude_file("STEM")),
        "ownJobs": jobs_of("ID"),
        "anyJobs": jobs_of("ANY"),
        "ownFolders": [pattern(own.folder), pattern(shared.queue("ID"))],
        "bridges": pattern(shared.bridges),
        "report": REPORT_NAME,
        "pastReports": pattern(shared.past_reports),
        "wakeUpFlags": pattern(shared.wake_up_flag("ANY")),
        "channelSwitch": pattern(shared.qq_switch),
        "unlisted": pattern(shared.unlisted / "ANY.json"),
    }
