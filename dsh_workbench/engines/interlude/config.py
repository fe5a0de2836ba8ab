"""A character's story and settings, under dsh-hds-interlude's names and with its defaults."""

from datetime import datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field

from dsh_workbench.engines.base.models import PluginModel, Word
from dsh_workbench.engines.interlude.clock import minute_of

Minutes = Annotated[float, Field(ge=0, le=525_600)]
Share = Annotated[float, Field(ge=0, le=1)]


def _zone_name(name: str) -> str:
    try:
        return ZoneInfo(name.strip()).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("not a time zone, such as Asia/Shanghai") from None


def _clock_text(value: object) -> object:
    """YAML 1.1 reads an unquoted 23:00 as the number 1380."""
    return f"{value // 60:02}:{value % 60:02}" if isinstance(value, int) and value >= 60 else value


class Character(PluginModel):
    name: str = ""
    profile: str = ""
    speech: str = ""


class World(PluginModel):
    setting: str = ""
    location: str = ""
    supporting_cast: str = ""


class Counterpart(PluginModel):
    profile: str = ""
    initial: str = ""


class Plot(PluginModel):
    starting_point: str = ""
    style: str = ""
    boundaries: str = ""


class Story(PluginModel):
    character: Character = Character()
    perspective: str = ""
    world: World = World()
    counterpart: Counterpart = Counterpart()
    plot: Plot = Plot()


class RestWindow(PluginModel):
    enabled: bool = True
    label: str = "night sleep"
    start: Annotated[str, BeforeValidator(_clock_text)] = "23:00"
    end: Annotated[str, BeforeValidator(_clock_text)] = "07:00"
    min_interval_minutes: Minutes = 120
    max_interval_minutes: Minutes = 240

    def contains(self, moment: datetime) -> bool:
        """A disabled, malformed or empty window contains no moment."""
        start, end = minute_of(self.start), minute_of(self.end)
        if not self.enabled or start is None or end is None:
            return False
        return (moment.hour * 60 + moment.minute - start) % 1440 < (end - start) % 1440


class Runtime(PluginModel):
    roleplay_only: bool = True
    auto_advance_enabled: bool = True
    auto_advance_interval_minutes: float = Field(default=40, ge=5, le=1440)
    auto_advance_jitter_minutes: Minutes = 5
    memory_limit: int = Field(default=20, ge=0, le=200)
    rest_windows: list[RestWindow] = [RestWindow()]


class Proactive(PluginModel):
    enabled: bool = True
    check_interval_minutes: Minutes = 5
    grace_minutes: Minutes = 1
    max_per_day: int = Field(default=6, ge=0)
    during_sleep: bool = False
    during_sleep_promises: bool = True
    wake_idle_sessions: bool = True
    commitment_backstop: bool = True
    vague_commitment_minutes: int = Field(default=10, ge=1, le=10_080)
    tomorrow_commitment_minutes: int = Field(default=720, ge=1, le=10_080)


class Scheduling(PluginModel):
    enabled: bool = True
    horizon_days: int = Field(default=14, ge=3, le=30)
    variation_level: Annotated[Literal["stable", "contextual", "granular"], Word] = "stable"
    candidate_activation_probability: float = Field(default=0.25, ge=0.05, le=0.5)
    candidate_reveal_minutes: float = Field(default=120, ge=15, le=360)
    review_after_local_hour: int = Field(default=3, ge=0, le=23)
    anchor_auto_advance: bool = True


class AgencySettings(PluginModel):
    enabled: bool = True
    max_window_minutes: Minutes = 240
    minimum_proactive_interval_minutes: Minutes = 60
    max_candidate_hours: float = Field(default=24, gt=0, le=8760)


class AlterSettings(PluginModel):
    enabled: bool = True
    base_threshold: float = Field(default=10, ge=1, le=50)
    density_factor: Share = 0.3
    same_direction_boost: Share = 0.05
    opposite_decay: Share = 0.15
    min_weight: Share = 0.2
    max_intensity: float = Field(default=2, ge=1, le=3)


class Chunking(PluginModel):
    enabled: bool = True
    max_chars: int = Field(default=40, ge=2)
    max_messages: int = Field(default=4, ge=1)
    min_interval_ms: float = Field(default=400, ge=0, le=60_000)


class Messaging(PluginModel):
    say_fallback: Annotated[Literal["strict", "loose"], Word] = "strict"
    auto_message: bool = True
    deliver_auto_advance: bool = True
    message_interval_minutes: Minutes = 120
    wait_for_turn_ms: float = Field(default=90_000, ge=0)
    chunking: Chunking = Chunking()


class Config(PluginModel):
    enabled: bool = True
    language: Annotated[Literal["auto", "zh", "en"], Word] = "auto"
    """The language of the texts for the model. `auto` follows the story, never the interface. The plugin lacks this."""
    time_zone: Annotated[str, AfterValidator(_zone_name)] = "Asia/Shanghai"
    gap_notice_minutes: Minutes = 30
    always_report_time: bool = False
    story: Story = Story()
    runtime: Runtime = Runtime()
    proactive: Proactive = Proactive()
    schedule_preplan: Scheduling = Scheduling()
    agency: AgencySettings = AgencySettings()
    alter_system: AlterSettings = AlterSettings()
    im: Messaging = Messaging()

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def rest_window_at(self, moment: datetime) -> RestWindow | None:
        return next((window for window in self.runtime.rest_windows if window.contains(moment)), None)
