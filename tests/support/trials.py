"""Has the real DSH judge many sessions at the price of a few starts.

A story is a generator. Each time it yields a log, two DSH processes in a row resume that session, and each must send
what `request` gave just before. The story then gets the first of those requests, and goes on with a grown session.
"""

from tests.support.logs import SYSTEM_PROMPT
from tests.support.plans import request


def run_stories(stories, start_dsh):
    """Returns, by name, the error that stopped each story, or None."""
    errors = dict.fromkeys(stories)
    sent = dict.fromkeys(stories)
    while True:
        logs = {}
        for name, story in stories.items():
            try:
                if errors[name] is None:
                    logs[name] = story.send(sent[name])
            except StopIteration:
                pass
            except Exception as error:
                errors[name] = error
        if not logs:
            return errors
        sent = dict.fromkeys(stories)
        for _ in range(2):
            with start_dsh() as dsh:
                for name, log in logs.items():
                    try:
                        if errors[name] is None:
                            actual = assert_sends_request(dsh, log)
                            sent[name] = sent[name] or actual
                    except Exception as error:
                        errors[name] = error


def assert_sends_request(dsh, log):
    ours = request(log)
    actual = dsh.next_request(log.id)
    assert _entries(actual["messages"]) == _entries(ours["messages"])
    if ours["system"] != SYSTEM_PROMPT:  # DSH may put its own in place of our builder's
        assert actual["system"] == ours["system"]
    return actual


def dialogue(messages):
    return [entry for entry in _entries(messages) if entry["role"] != "system"]


def _entries(messages):
    """Without images, which DSH expands to a description and bytes."""
    return [{**entry, "content": _no_images(entry["content"])} for entry in messages]


def _no_images(blocks):
    return [
        {**block, "content": _no_images(block["content"])} if block["type"] == "tool_result" else block
        for block in blocks
        if block["type"] != "image" and "sha256:" not in block.get("text", "")
    ]


def comparable(request):
    """What a request that was sent and one that we worked out must share."""
    return {"system": request.get("system", ""), "messages": _entries(request["messages"])}
