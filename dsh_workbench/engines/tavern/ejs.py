"""Restricted EJS: real JavaScript, in a QuickJS that has no files or network."""

import json
import re
import subprocess
import sys
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.strategy.diagnostics import DiagnosticCode

MAX_TEMPLATE = 128 << 10
_PROCESS_SECONDS = 60
"""Only for a process that never starts: `ejs_runner.py` limits the template's own time."""
_TAG = re.compile(r"(<%[-=#_%]?|[-_]?%>)")
_STATEMENT_OF = {"<%=": "print(__escape({}\n));", "<%-": "print({}\n);", "<%#": ""}
_PROGRAM = """
globalThis.result = null;
(async ({variables, lore, prompts, character}) => {
  let __output = "";
  const print = (...values) => {
    for (const value of values) __output += value ?? "";
    if (__output.length > 524288) throw new RangeError("more than 512 KiB of output");
  };
  const __entities = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;"};
  const __escape = (value) => String(value ?? "").replace(/[&<>"']/g, (character) => __entities[character]);
  const __own = (table, name) => Object.hasOwn(table, name) ? table[name] : undefined;
  const getvar = (name, options) => __own(variables, name) ?? options?.defaults;
  const getwi = (...names) => __own(lore, names.findLast((name) => typeof name === "string")) ?? "";
  const getpreset = (name) => __own(prompts, name) ?? "";
  const getchar = () => character;
  Object.freeze(variables);
  {
%s
  }
  return __output;
})(%s).then((text) => result = JSON.stringify({text}), (error) => result = JSON.stringify({error: String(error)}));
"""


def render(template: str, data: Json) -> str:
    """`data` has the `variables`, `lore` and `prompts` by name, and the `character`'s description."""
    if len(template) > MAX_TEMPLATE:
        raise _failure(phrase("it is longer than 128 Ki characters"))
    if find_spec("quickjs") is None:
        cause = phrase("Its text has EJS tags, which need the extra: pip install 'dsh-workbench[ejs]'.")
        raise Refusal(DiagnosticCode.TAVERN_TEMPLATE_PARSER_UNAVAILABLE, cause)
    outcome = _run(_PROGRAM % (_statements(template), json.dumps(data)))
    if "text" in outcome:
        return str(outcome["text"])
    error = str(outcome["error"]).partition("\n")[0][:200]
    if "interrupted" in error:
        raise _failure(phrase("it ran for longer than 75 ms; look for a loop that never ends"))
    if re.search(r"\b(require|import|fetch|process|std|os|module|XMLHttpRequest)\b", error):
        raise _failure(phrase("{error}; a template cannot reach files or the network", error=error))
    raise _failure(error)


def _failure(reason: Phrase | str) -> Refusal:
    return Refusal(DiagnosticCode.TAVERN_TEMPLATE_FAILED, phrase("Its EJS template failed: {reason}.", reason=reason))


def _statements(template: str) -> str:
    """The JavaScript that prints the template."""
    parts = ["", *_TAG.split(template), ""]
    statements, opened = [], ""
    for before, text, after in zip(parts[0::2], parts[1::2], parts[2::2], strict=False):
        if opened:
            if not after.endswith("%>"):
                raise _failure(phrase("a tag is not closed"))
            if opened in _STATEMENT_OF:
                statements.append(_STATEMENT_OF[opened].format(text.rstrip().rstrip(";")))
            else:
                statements.append(text)
            opened = ""
            continue
        if before in ("-%>", "_%>"):
            text = re.sub(r"\A[ \t]*\r?\n", "", text)
        if after == "<%_":
            text = text.rstrip(" \t")
        if after.startswith("<%") and after != "<%%":
            opened = after
        else:
            text += after.replace("<%%", "<%")
        if text:
            statements.append(f";print({json.dumps(text)});")
    return "\n".join(statements)


@lru_cache(maxsize=64)
def _run(program: str) -> Json:
    command = [sys.executable, "-P", str(Path(__file__).with_name("ejs_runner.py"))]
    try:
        done = subprocess.run(
            command, input=program.encode("utf-8", "replace"), capture_output=True, timeout=_PROCESS_SECONDS, check=True
        )
        return {"error": "no result", **json.loads(done.stdout)}
    except subprocess.CalledProcessError as error:
        return {"error": "interrupted" if error.stderr.startswith(b"Timeout") else "the engine stopped"}
    except (subprocess.TimeoutExpired, ValueError, TypeError):
        return {"error": "the engine stopped"}
