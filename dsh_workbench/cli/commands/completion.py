"""`completion`."""

import click
from click.shell_completion import shell_complete


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands and session ids.

    In your shell's start-up file: eval "$(dsh-workbench completion bash)"
    """

    shell_complete(ctx.find_root().command, {}, "dsh-workbench", "_DSH_WORKBENCH_COMPLETE", f"{shell}_source")
