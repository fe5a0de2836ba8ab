"""Each kind of damage that DSH's users meet, built here and taken from the corpus."""

import shutil

from tests.support.logs import CORPUS, conversation, frame, text, tool_call

CAUSES = {
    "unknown-event": "not marked ignorable",
    "two-writers": "Seq gap",
    "orphan-call": "without a result",
    "split-pair": "every request fails",
    "missing-id": "has no id",
    "result-outside-turn": "outside an open turn",
    "one-frame": "first compressed frame",
    "torn-tail": "torn tail",
    "stray-plain-copy": "decompressed copy",
    "migration-refused": "will not migrate",
}
READABLE = ("torn-tail", "migration-refused")


def copy_damaged(kind, home):
    shutil.copytree(CORPUS / "damaged" / kind, home.root, copy_function=shutil.copyfile)
    for path in (home.root, *home.root.rglob("*")):
        path.chmod(0o700)
    return home.find(kind)


def build_damaged(kind, home):
    builder = conversation(kind, version=0 if kind == "migration-refused" else 4)
    result = builder.rows[builder.seqs("tool/result")[0]]
    match kind:
        case "unknown-event":
            builder.add("plugin:other/note", {})
        case "two-writers":
            builder.rows += builder.rows[-3:]
        case "orphan-call":
            builder.open_turn()
            builder.assistant(call := tool_call("lost"))
            builder.start_call(call)
            builder.close_turn()
        case "split-pair":
            builder.user("Gone.", kind="plugin:other", replacing=[result["seq"]])
        case "missing-id":
            del builder.rows[builder.seqs("user/message")[1]]["data"]["id"]
        case "result-outside-turn":
            data = {**result["data"], "message": {**result["data"]["message"], "content": [text("Short.")]}}
            builder.add("tool/result", data, **builder.placement([result["seq"]]))
        case "migration-refused":
            builder.rows[0]["data"]["mood"] = "calm"
    log = builder.write(home)
    match kind:
        case "one-frame":
            log.path.write_bytes(frame(b"".join(builder.lines())))
        case "torn-tail":
            log.path.write_bytes(log.path.read_bytes()[:-9])
        case "stray-plain-copy":
            log.path.with_suffix("").write_bytes(b"".join(builder.lines()))
    return log
