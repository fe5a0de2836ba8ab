"""How large a log may be, and the refusals past that."""

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase

MAX_ROW_BYTES = 128 << 20
MAX_LOG_BYTES = 4 << 30
MAX_ROW_BRACKETS = 8_000_000
"""Each list or object takes some 70 bytes once parsed, from three in the row."""
MAX_SCRAPS = 10_000
"""A scrap is a line too short to be a row. A small file can hold billions, which would take hours to go through."""
SCRAP_BYTES = 32


def too_large() -> Refusal:
    return Refusal(
        Code.TOO_LARGE,
        phrase("The log is past our limits of 128 MiB a row and 4 GiB in all, decompressed."),
        phrase("Check that the file is a DSH session log."),
    )


def too_intricate() -> Refusal:
    return Refusal(
        Code.TOO_LARGE,
        phrase("A row of the log opens over {count} lists and objects.", count=MAX_ROW_BRACKETS),
        phrase("Check that the file is a DSH session log."),
    )


def only_scraps() -> Refusal:
    return Refusal(
        Code.TOO_LARGE,
        phrase("The log has over {count} lines that are too short to be rows.", count=MAX_SCRAPS),
        phrase("Check that the file is a DSH session log."),
    )
