"""The refusal for a log that DSH would not accept."""

from typing import Any

from dsh_workbench.engines.refusal import Refusal, say


def damaged(cause: str, /, **fields: Any) -> Refusal:
    way_out = say("Nothing was written. Restore a backup from the Changes screen, or a copy of your own.")
    return Refusal("damaged", say(cause, **fields), way_out)
