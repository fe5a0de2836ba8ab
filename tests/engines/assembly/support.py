from dsh_workbench.engines.assembly.assembler import Assembler
from dsh_workbench.engines.history.policy import Policy
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.strategy.assembly_input import AssemblyInput
from dsh_workbench.engines.strategy.format import FORMAT, Strategy
from tests.support.logs import START

EXAMPLE = {
    "format": FORMAT,
    "version": 1,
    "name": "Short reviews",
    "backend": "native",
    "placement": "modules",
    "rules": [
        {"id": "sys", "kind": "native-system"},
        {"id": "tone", "kind": "dsh.text", "inputMode": "text", "role": "system", "text": "You work in {{cwd}}."},
        {"id": "past", "kind": "history"},
        {"id": "now", "kind": "input"},
        {
            "id": "nudge",
            "kind": "dsh.text",
            "inputMode": "text",
            "role": "user",
            "delivery": "pre-step",
            "text": "短。",
        },
    ],
}


def example(**fields):
    return Strategy.validated(**EXAMPLE | fields)


def policy(*excluded, fragments=(), **types):
    sources = [{"kind": kind, "include": False} for kind in excluded]
    types = {"reasoning": True} | types
    return Policy.validated(version=1, enabled=True, sources=sources, content_types=types, fragments=fragments)


def read(env, builder):
    return read_session(builder.write(env.home))


def assemble(session, *rules, **options):
    return Assembler().assemble(
        Strategy.of("Trial", *rules, **options), AssemblyInput.of_next_turn(session, START, "Next")
    )


def texts(assembly):
    return [node.text or "call" for node in assembly.nodes]


def codes(assembly):
    return [(found.code, found.is_error) for found in assembly.diagnostics]
