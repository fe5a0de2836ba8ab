"""The settings form's fields, each named by its key in the configuration."""

from dsh_workbench.engines.interlude.corrections import REST
from dsh_workbench.screens.common.form import Field
from dsh_workbench.ui.i18n import _


def settings_fields() -> list[Field]:
    return [
        Field(
            "enabled",
            _("Run the character"),
            group=_("General"),
            note=_("With no, nothing is injected and the model gets no interlude tools."),
        ),
        Field(
            "timeZone", _("Time zone"), note=_("Story time is real time there. Such as Asia/Shanghai or Europe/London.")
        ),
        Field(
            "language",
            _("Language of its prompts"),
            note=_("Of what the model is told, whatever the interface's language."),
        ),
        Field(REST, _("Rest"), note=_("When it sleeps, such as 23:00-07:00, 13:00-14:00. Empty for never.")),
        Field(
            "gapNoticeMinutes",
            _("Mention gaps from, minutes"),
            group=_("What the model is told"),
            note=_("A silence this long is pointed out to the model."),
        ),
        Field(
            "alwaysReportTime",
            _("Always tell the time"),
            note=_("Injects the block even when it holds nothing but the time."),
        ),
        Field(
            "runtime.memoryLimit",
            _("Facts to inject"),
            note=_("That many of the best-scoring facts go into each request."),
        ),
        Field(
            "schedulePreplan.variationLevel",
            _("Schedule"),
            note=_("Tentative blocks happen only with the last choice, and then on some days."),
        ),
        Field(
            "alterSystem.enabled",
            _("Track the mood"),
            note=_("Lets the model shift the mood, and tells it when the mood has turned."),
        ),
        Field(
            "alterSystem.baseThreshold",
            _("Mood threshold"),
            note=_("The running total at which the mood turns; lower in a dense conversation."),
        ),
        Field(
            "proactive.enabled",
            _("Wake for to-dos"),
            group=_("Getting in touch"),
            note=_("A due to-do wakes the character, while wake-ups are on."),
        ),
        Field(
            "proactive.maxPerDay",
            _("Contacts a day"),
            note=_("After that many, follow-ups wait and advances are silent. Promises still go."),
        ),
        Field(
            "proactive.graceMinutes",
            _("Grace, minutes"),
            note=_("How long after it is due a to-do wakes the character."),
        ),
        Field("proactive.duringSleep", _("Follow-ups during rest"), note=_("With yes, rest holds back no to-do.")),
        Field(
            "proactive.duringSleepPromises",
            _("Promises during rest"),
            note=_("Lets every to-do but a follow-up wake it during rest."),
        ),
        Field(
            "proactive.wakeIdleSessions",
            _("Wake a closed session"),
            note=_("With no, it is woken only while DSH has the session open."),
        ),
        Field(
            "proactive.commitmentBackstop",
            _("Notice unlisted promises"),
            note=_("A spoken promise with a time becomes a to-do if the model planned none."),
        ),
        Field(
            "agency.minimumProactiveIntervalMinutes",
            _("Between contacts, minutes"),
            note=_("A follow-up waits this long after the last contact."),
        ),
        Field(
            "agency.maxWindowMinutes",
            _("A situation lasts, minutes"),
            note=_("How long being busy or without a phone holds, once it is set."),
        ),
        Field(
            "runtime.autoAdvanceEnabled",
            _("Advance the story"),
            group=_("Story advances"),
            note=_("While wake-ups are on, the story moves on by itself. Each advance calls the model."),
        ),
        Field(
            "runtime.autoAdvanceIntervalMinutes",
            _("Advance every, minutes"),
            note=_("The quiet spell before an advance, outside rest."),
        ),
        Field(
            "schedulePreplan.anchorAutoAdvance",
            _("Advance at fixed blocks"),
            note=_("Also advances when a fixed block starts or ends."),
        ),
        Field("im.autoMessage", _("Speak in an advance"), note=_("With no, every advance is silent.")),
        Field(
            "im.messageIntervalMinutes", _("Speak at most every, minutes"), note=_("Advances in between are silent.")
        ),
        Field(
            "im.sayFallback",
            _("Speech"),
            group=_("Messages"),
            note=_("What reaches the outbox: only interlude_say, or a wake-up's quoted lines too."),
        ),
        Field("im.chunking.maxChars", _("Characters a message"), note=_("Longer speech is cut into several messages.")),
        Field(
            "im.chunking.maxMessages",
            _("Messages a turn"),
            note=_("Beyond that, pieces are joined; nothing is dropped."),
        ),
    ]
