import pytest

from dsh_workbench.engines.interlude.clock import MINUTE
from dsh_workbench.engines.interlude.commitments import find_commitment, record_commitment
from dsh_workbench.engines.interlude.config import Chunking
from dsh_workbench.engines.interlude.speech import chunks, is_self_talk, quoted_lines
from tests.engines.interlude.support import CONFIG, NOW, state_of


@pytest.mark.parametrize(
    ("text", "limit", "expected"),
    [
        ("（放下杯子）到家了。你吃了吗？\n“早点睡”", 40, ["到家了。", "你吃了吗？", "早点睡"]),
        ("一。二。三。四。五。", 40, ["一。二。", "三。四。", "五。"]),
        ("今天加班，回来很晚，还没吃饭呢", 8, ["今天加班，", "回来很晚，", "还没吃饭呢"]),
        ("真的吗？！好吧……", 40, ["真的吗？！", "好吧……"]),
        ("一二三四五六七八九十", 2, ["一二三四", "五六七八", "九十"]),
        ("😀😀😀", 3, ["😀", "😀", "😀"]),
        ("*waves* **Hi**! Dr. Li paid 3.50.", 40, ["Hi!", "Dr. Li paid 3.50."]),
        ("One! Two? Three!\nFour\nFive\nSix", 40, ["One! Two?", "Three! Four", "Five Six"]),
        ("See you at 10:30 then", 15, ["See you at", "10:30 then"]),
        ('```\ncode\n```\n" "', 40, []),
    ],
)
def test_example_10_chunking(text, limit, expected):
    assert chunks(text, Chunking(max_chars=limit)) == expected


@pytest.mark.parametrize("limit", [12, 25, 40])
def test_english_keeps_its_words_and_spaces(limit):
    text = "I got home late, the 18:45 train broke down again. Did you eat?! I saved 1,200 steps for you. Call me!"
    assert " ".join(chunks(text, Chunking(max_chars=limit))) == text


PROMISES = {
    "二十五分钟后我叫你起床": 25,
    "9天后联系": 10080,
    "晚点打电话给你": 10,
    "明早我去买菜": 720,
    "一个半小时后我来找你": 90,
    "我1.5小时后给你打电话": 90,
    "不用等我，我十分钟后叫你。": 10,
    "你先睡吧，明天我叫你，好吗？": 720,
    "I'll call you in twenty-five minutes.": 25,
    "Don't worry, I’ll text you in half an hour!": 30,
    "I had a long day, I'll call in 2 hours, okay?": 120,
    "I'll be back in an hour and a half.": 90,
    "Give me five minutes.": 5,
    "Talk to you later!": 10,
    "I'll let you know later.": 10,
    "Good night. I'll wake you tomorrow.": 720,
}
NO_PROMISES = [
    "刚才我五分钟后就睡着了",
    "公交车十分钟后到站",
    "你明天给我打电话吧",
    "你明天要考试，我相信你",
    "我觉得明天会下雨",
    "明天我不能陪你了",
    "明天要我叫你吗？",
    "他说晚点联系我",
    "The bus comes in ten minutes.",
    "Call me in ten minutes.",
    "Will you call me tomorrow?",
    "I won't be able to call you tomorrow.",
    "She'll call you in an hour.",
    "I said I'd call you in five minutes and forgot.",
    "Tell your mum the shop opens tomorrow.",
    "I finished the message in ten minutes.",
    "It will rain tomorrow, I'll bet.",
    "The talk is tomorrow.",
    "I'll never forget this.",
]


@pytest.mark.parametrize(("text", "minutes"), [*PROMISES.items(), *((text, None) for text in NO_PROMISES)])
def test_example_11_commitments(text, minutes):
    found = find_commitment(text, CONFIG.proactive)
    assert (found and found.minutes) == minutes


def test_a_commitment_is_recorded_once():
    state, promise = state_of(), find_commitment("I'll call you in 5 minutes.", CONFIG.proactive)
    intent = record_commitment(state, promise, NOW, "")
    assert (intent.kind, intent.due_at, intent.auto) == ("promise", NOW + 5 * MINUTE, "commitment-backstop")
    assert record_commitment(state, promise, NOW + MINUTE, "") is None
    intent.status = "delivered"
    assert [bool(record_commitment(state, promise, NOW + n * MINUTE, "")) for n in (29, 30)] == [False, True]


@pytest.mark.parametrize(
    "text",
    [
        "用户还在忙",
        "算了我先不说了",
        "好的，用户刚才说要去开会。",
        "这条待办事项已经过期了",
        "现在没必要再给他发消息。",
        "她可能睡了，我应该用轻一点的语气。",
        "（看了看手机）\n（又放下）",
        "Hmm, the user seems tired today.",
        "User hasn't answered yet.",
        "No response needed here.",
        "I'll stay silent for now.",
        "There is no need to send anything.",
        "She hasn't answered, so I should probably wait a little longer.",
        "Let me think about how to respond in character.",
        "I need to call interlude_say now.",
        "I should reply to her message before she goes to sleep.",
        "I should reply to my boss in character, and keep it short.",
    ],
)
def test_example_12_self_talk_is_withheld(text):
    assert is_self_talk(text)


@pytest.mark.parametrize(
    "text",
    [
        "我先不说了，你去忙",
        "不打扰了，晚安",
        "你忙的话不必回复",
        "用户体验这门课好难啊",
        "我应该八点到家",
        "（笑）好呀",
        "No need to reply, I know you're busy.",
        "No need to send flowers!",
        "Keep quiet, the baby is asleep.",
        "The user manual for this oven is useless.",
        "My to-do list is endless today.",
        "I should reply to my boss before the meeting starts, give me a minute.",
        "I should be home by eight, do you want anything from the shop?",
    ],
)
def test_example_12_speech_passes(text):
    assert not is_self_talk(text)


def test_the_loose_policy_takes_only_whole_quotations():
    assert quoted_lines('Maybe "hello" would do.\n（抬头）“回来啦”\n"Hi"') == "回来啦\nHi"
