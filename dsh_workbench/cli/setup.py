"""Commands that help to set the workbench up."""

import click

from dsh_workbench.cli.common import show

_KEYS_PREFACE = """# Keys

`?` in the app lists the keys of the screen that you are on. To change one, name its action in `settings.yaml`:

```yaml
keys:
  curation.drop: d, delete
  curation.dialogue: ctrl+t
```

A key that you assign leaves the action that had it on that screen. Hints inside messages still name the default keys,
and `--demo` neither reads nor saves your settings.
`dsh-workbench keys` prints this page from the bindings."""


@click.command()
def keys() -> None:
    """Print every default key, with the name by which settings.yaml can change it."""
    from dsh_workbench.ui.keymap import reference

    show("\n".join([_KEYS_PREFACE, *reference()]))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands and session ids.

    In your shell's start-up file: eval "$(dsh-workbench completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(ctx.find_root().command, {}, "dsh-workbench", "_DSH_WORKBENCH_COMPLETE", f"{shell}_source")


COMMANDS = (keys, completion)
