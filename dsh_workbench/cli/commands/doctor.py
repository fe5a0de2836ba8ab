"""`doctor`."""

import click

from dsh_workbench.cli.doctor_report import report_lines
from dsh_workbench.cli.home import environment
from dsh_workbench.cli.options import home_option, json_option
from dsh_workbench.cli.output import show, show_json
from dsh_workbench.cli.whole_home import every_log, with_progress
from dsh_workbench.engines.doctor.checkup import report
from dsh_workbench.engines.doctor.diagnosis import examine_all


@click.command("doctor")
@click.argument("session", required=False)
@click.option("--fix", is_flag=True, help="Repair: in place with a backup where possible, otherwise as a new session.")
@home_option
@json_option
@click.pass_context
def command(ctx: click.Context, session: str | None, fix: bool, as_json: bool) -> None:
    """Find what stops a session, or any in the home, from opening or answering. Exits 1 while any remains."""

    env = environment(flush=fix)
    logs = [env.home.find(session)] if session else every_log(env.home)
    entries = report(env, list(with_progress(examine_all(logs, env.stray_folder), len(logs))), fix, bool(session))
    show_json(entries) if as_json else show("\n".join(report_lines(entries, fix, bool(session))))
    ctx.exit(any(entry["result"] is None for entry in entries))
