"""`keys`."""

import click

from dsh_workbench.cli.output import show
from dsh_workbench.ui.keymap import reference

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


@click.command("keys")
def command() -> None:
    """Print every default key, with the name by which settings.yaml can change it."""

    show("\n".join([_KEYS_PREFACE, *reference()]))
