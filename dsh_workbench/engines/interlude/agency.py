"""Whether the character is in a position to get in touch."""

from collections.abc import Collection
from dataclasses import dataclass

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.interlude.clock import HOUR, MINUTE, from_iso, to_iso
from dsh_workbench.engines.interlude.config import AgencySettings
from dsh_workbench.engines.interlude.state import AgencyWindow, State

AVAILABLE = "capacity-available"
_ORIGINS = ("life-event", "promise", "practical-update", "relationship-follow-up")


@dataclass(frozen=True)
class Candidate:
    """A contact that the character is considering."""

    origin: str
    disclosure: str = "ordinary"
    expires_at: int | None = None
    not_before: int | None = None
    participant: str = ""
    motive: str = ""
    outcome: str = "send-now"
    sources: tuple[int, ...] = ()
    willingness: float = 1

    @property
    def identity(self) -> tuple[str, str, tuple[int, ...]]:
        return self.participant, self.origin, tuple(sorted(self.sources))


def candidate_from(
    proposed: Json, participants: Collection[str], known_sources: Collection[int], settings: AgencySettings, now: int
) -> Candidate | None:
    sources = tuple(source for source in proposed.get("sourceEntryIds") or () if source in known_sources)[-20:]
    motive = str(proposed.get("motive") or "").strip()[:600]
    if not (
        sources
        and motive
        and proposed.get("participantId") in participants
        and proposed.get("origin") in _ORIGINS
        and proposed.get("disclosure") in ("ordinary", "personal")
        and proposed.get("outcome") in ("send-now", "recheck-later", "let-go")
    ):
        return None
    willingness = proposed.get("willingness")
    latest = round(now + settings.max_candidate_hours * HOUR)
    expires_at, not_before = from_iso(proposed.get("expiresAt")) or 0, from_iso(proposed.get("notBefore")) or 0
    expires_at = min(expires_at, latest) if expires_at > now else latest
    return Candidate(
        proposed["origin"],
        proposed["disclosure"],
        expires_at,
        not_before if now < not_before < expires_at else None,
        proposed["participantId"],
        motive,
        proposed["outcome"],
        sources,
        min(max(willingness, 0), 1) if isinstance(willingness, int | float) else 1,
    )


def current_window(state: State, now: int) -> AgencyWindow | None:
    window = state.agency_window
    return window if window and (from_iso(window.valid_until) or 0) > now else None


def capacity(
    window: AgencyWindow | None, candidate: Candidate, contact_at: int, settings: AgencySettings, now: int
) -> str:
    """The first reason against the contact, or `AVAILABLE`. `contact_at` is the time of the last contact."""
    if window is None or (from_iso(window.valid_until) or 0) <= now:
        return "agency-window-missing-or-expired"
    too_soon = now - contact_at < settings.minimum_proactive_interval_minutes * MINUTE
    denials = {
        "device-unavailable": window.device_access == "unavailable",
        "device-limited": window.device_access == "limited",
        "schedule-overloaded": window.activity_load == "overloaded",
        "privacy-insufficient": candidate.disclosure == "personal" and window.privacy != "private",
        "minimum-proactive-interval": candidate.origin != "promise" and too_soon,
        "schedule-occupied": window.activity_load == "occupied"
        and candidate.origin not in ("promise", "practical-update"),
    }
    return next((reason for reason, applies in denials.items() if applies), AVAILABLE)


def recheck_at(
    window: AgencyWindow | None, candidate: Candidate, contact_at: int, settings: AgencySettings, now: int
) -> int:
    moments = [candidate.not_before, from_iso(window.next_opportunity_at) if window else None]
    if capacity(window, candidate, contact_at, settings, now) == "minimum-proactive-interval":
        moments.append(round(contact_at + settings.minimum_proactive_interval_minutes * MINUTE))
    soonest = min((moment for moment in moments if moment and moment > now), default=now + 30 * MINUTE)
    return min(soonest, candidate.expires_at or now + HOUR)


def assumed_window(state: State, now: int) -> AgencyWindow:
    """The window that the scan goes by. A character that has said nothing about its situation counts as free."""
    return current_window(state, now) or AgencyWindow(valid_until=to_iso(now + MINUTE))


def last_contact(state: State) -> int:
    """When the character and the user last spoke. A silent advance does not count, or no follow-up could go out."""
    delivered = [intent.delivered_at for intent in state.intents if not intent.skipped_reason]
    return max(moment or 0 for moment in (state.last_user_at, state.last_auto_message_at, *delivered))


def set_window(
    state: State, settings: AgencySettings, now: int, next_opportunity_at: int | None, **situation: str
) -> None:
    fields: Json = {
        **situation,
        "basis": situation.get("basis", "")[:500],
        "source_entry_ids": [],
        "valid_until": to_iso(now + settings.max_window_minutes * MINUTE),
        "updated_at": to_iso(now),
    }
    if next_opportunity_at:
        fields["next_opportunity_at"] = to_iso(next_opportunity_at)
    state.agency_window = AgencyWindow.validated(**fields)
