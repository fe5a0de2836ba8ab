"""Tells whether messages are still what they were."""

import hashlib
from collections.abc import Iterable

from dsh_workbench.engines.base.jsontext import dumps
from dsh_workbench.engines.messages.context import ContextMessage


def fingerprint(nodes: Iterable[ContextMessage]) -> str:
    """The hash in a change's `expect`. It omits seqs, which differ between a queued plan's preview and its rows."""
    digest = hashlib.sha256()
    for node in nodes:
        digest.update(dumps([node.role, node.content]))
    return digest.hexdigest()[:8]
