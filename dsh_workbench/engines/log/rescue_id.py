"""Names the branch that the doctor makes of a damaged log."""

import hashlib

from dsh_workbench.engines.base.files import open_to_read
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log.frames import change_stamp


def rescue_id(log: Log) -> str:
    """The same for the same file, so that a second repair finds the first one's branch instead of making another."""
    if log.in_database:
        digest = hashlib.sha256(f"{log.key} {change_stamp(log)}".encode()).hexdigest()
    else:
        with open_to_read(log.path) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    return f"session-{digest[:8]}-{digest[8:12]}-{digest[12:16]}-{digest[16:20]}-{digest[20:32]}"
