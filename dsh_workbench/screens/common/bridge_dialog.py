"""Shows the bridge's status, and offers to install or remove it."""

from typing import Any

from dsh_workbench.bridge.installation import Installation
from dsh_workbench.screens.common.base import WorkbenchScreen
from dsh_workbench.screens.common.choice import Answer, ChoiceScreen
from dsh_workbench.ui.i18n import _, localise


async def manage_bridge(screen: WorkbenchScreen[Any], only_if_needed: bool = False, without_it: str = "") -> None:
    """`without_it` says what this screen lacks while the bridge is not installed."""
    installation = Installation(screen.app.env)
    status = await screen.write(installation.status)
    if only_if_needed and not status.needs_attention:
        return
    about = _(
        "The bridge is a small plugin through which DSH sends what you preview, and takes changes while it has a "
        "session open."
    )
    if not status.installed:
        about += " " + _("Installing adds one entry to {path}.", path=str(installation.patch))
    answers = []
    if status.python_error or not status.up_to_date:
        answers.append(Answer("i", _("Install the bridge")))
    answers.append(Answer("n", _("Leave it as it is")))
    if status.installed and not only_if_needed:
        answers.append(Answer("r", _("Remove the bridge")))
    advice = without_it if without_it and not status.installed else "\n".join(map(localise, status.lines))
    answer = await screen.app.push_screen_wait(ChoiceScreen(_("Bridge"), f"{advice}\n\n{about}", answers))
    if answer == "i":
        installed = await screen.write(installation.install)
        screen.app.inform(localise(installed.advice))
    elif answer == "r":
        screen.app.inform(localise(await screen.write(installation.remove)))
