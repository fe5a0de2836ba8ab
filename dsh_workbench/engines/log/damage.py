"""The refusal for a log that DSH would not accept."""

from typing import Any

from dsh_workbench.engines.refusal import Refusal, say


def damaged(cause: str, /, **fields: Any) -> Refusal:
    way_out = say("Nothing was written. The doctor can repair it: F5 in the app, or `dsh-workbench doctor`.")
    return Refusal("damaged", say(cause, **fields), way_out)
