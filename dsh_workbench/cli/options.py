"""The options and arguments that commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class UserPath(click.ParamType[Path]):
    """Windows shells leave `~` to the program."""

    name = "path"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return Path(os.path.expanduser(value))

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> "list[CompletionItem]":
        return click.Path().shell_complete(ctx, param, incomplete)


def _remember_home(ctx: click.Context, _: click.Parameter, home: Path | None) -> None:
    if home:
        ctx.meta["home"] = home


home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    expose_value=False,
    callback=_remember_home,
    help="The DSH home. Default: $DSH_HOME, else ~/.dsh.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def complete_session(ctx: click.Context, _: object, start: str) -> "list[CompletionItem]":
    # 10 ms that `--help` need not pay.
    from click.shell_completion import CompletionItem

    from dsh_workbench.engines.dsh.environment import Environment

    if "/" in start:
        return [CompletionItem(start, type="file")]
    ids = (log.id for log in Environment.of_user(ctx.meta.get("home")).home.logs())
    return [CompletionItem(session_id) for session_id in sorted(ids) if session_id.startswith(start)]


session_argument = click.argument("session", shell_complete=complete_session)


demo_option = click.option("--demo", is_flag=True, help="Open the app on a scratch copy of sample sessions.")
