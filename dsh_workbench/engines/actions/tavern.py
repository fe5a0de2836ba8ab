"""What users do with resources, for screens and commands alike."""

from collections.abc import Sequence

from dsh_workbench.engines.actions.strategies import apply_strategy, try_strategy
from dsh_workbench.engines.assembly.applied import applied_to
from dsh_workbench.engines.assembly.builtins import BUILTINS, SLOT_FIRST
from dsh_workbench.engines.assembly.library import Saved
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.tavern.attached import Attached, attached_to, set_attached
from dsh_workbench.engines.tavern.library import ResourceLibrary
from dsh_workbench.engines.tavern.lore import Verdict, verdicts_in
from dsh_workbench.engines.tavern.macros import Macros
from dsh_workbench.engines.tavern.resources import Card, Resource, kind_of

_SOURCE_OF = {"preset": "preset", "card": "character", "persona": "persona", "book": "worldbook"}


def attach(env: Environment, session: Session, resource: Resource) -> Phrase:
    """A session with no strategy gets the slot-first one, as nothing else would read the resource."""
    applied = applied_to(session)
    if applied is None:
        apply_strategy(env, session, Saved(SLOT_FIRST, BUILTINS[SLOT_FIRST]))
    set_attached(session, attached_to(session).with_resource(resource))
    if applied is None:
        return phrase("Attached “{name}”, and applied the slot-first strategy.", name=resource.name)
    if any(rule.enabled and rule.kind == _SOURCE_OF[kind_of(resource)] for rule in applied.strategy.rules):
        return phrase("Attached “{name}”.", name=resource.name)
    return phrase(
        "Attached “{name}”, but the strategy in force has no rule for it. Apply a Tavern one.", name=resource.name
    )


def listed(in_library: Sequence[Resource], attached: Attached) -> list[Resource]:
    """The library's resources, and any attached ones that the library lacks, sorted by kind and name."""
    resources = [*in_library, *(resource for resource in attached.resources if resource not in in_library)]
    return sorted(resources, key=lambda resource: ([*_SOURCE_OF].index(kind_of(resource)), resource.name.casefold()))


def next_lore(env: Environment, session: Session, trial_input: str) -> Sequence[Verdict]:
    applied = applied_to(session)
    return verdicts_in(try_strategy(env, session, applied.strategy, trial_input).notes) if applied else ()


def require_card(resource: Resource | None) -> Card:
    if not isinstance(resource, Card):
        raise Refusal(Code.NOT_A_CARD, phrase("That takes a character card."))
    return resource


def detach(env: Environment, session: Session, resource: Resource) -> None:
    ResourceLibrary(env).add(resource)  # the session's copy may be the last one
    set_attached(session, attached_to(session).without(resource))


def fill_story(env: Environment, session: Session, card: Resource, may_replace: bool = True) -> None:
    """Makes the session role-play, and sets the story's fields that the card and the attached persona have."""
    from dsh_workbench.engines.interlude import corrections, store  # 20 ms that the other actions need not pay

    card = require_card(card)
    existing = None if may_replace else store.load_character(session)
    if existing and existing.config.story.character.profile:
        raise Refusal(Code.EXISTS, phrase("This session has a story already."), phrase("--replace writes over it."))
    attached = attached_to(session).with_resource(card)
    texts = {
        "story.character.name": attached.names["char"],
        "story.character.profile": f"{card.description}\n\n{card.personality}",
        "story.character.speech": card.examples.replace("<START>", ""),
        "story.world.setting": card.scenario,
        "story.plot.startingPoint": "".join(card.greetings[:1]),
        "story.counterpart.profile": attached.persona.description if attached.persona else "",
    }
    render = Macros(attached.names, lambda: 0.5).render
    store.start_character(env, session)
    corrections.put_settings(env, session, {path: render(text) for path, text in texts.items() if text.strip()})
