"""The house themes. Screens use only theme variables, so Textual's own themes work too."""

from textual.theme import Theme

# For `Content` styles, where `$text-muted` has no effect.
MUTED, FAINT = "$foreground 62%", "$foreground 35%"

DARK = Theme(
    name="workbench-dark",
    primary="#5b8def",
    secondary="#4fb6c6",
    accent="#b693f5",
    success="#69c489",
    warning="#e2b45c",
    error="#ee7480",
    foreground="#d9dee8",
    background="#14171f",
    surface="#1a1e28",
    panel="#252b39",
)
LIGHT = Theme(
    name="workbench-light",
    primary="#2f62cf",
    secondary="#14798a",
    accent="#7a4bcc",
    success="#1f8347",
    warning="#a56a00",
    error="#c43345",
    foreground="#222836",
    background="#fbfbfd",
    surface="#f2f4f8",
    panel="#e1e5ee",
    dark=False,
)
