"""Writes the READMEs' screenshots from the running app."""

import asyncio
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from dsh_workbench.app import WorkbenchApp
from dsh_workbench.demo import demo_environment
from dsh_workbench.engines.dsh.preferences import remember

KEYS = ["S", "j", "M", "j", "D", "j", "M", "j", "space", "j", "j", "j"]


async def draw(language: str, name: str) -> None:
    with TemporaryDirectory() as folder:
        env = demo_environment(Path(folder), lambda: 1_790_000_000_000)
        remember(env, language=language)
        app = WorkbenchApp(env, env.home.find("invoice-rounding"))
        async with app.run_test(size=(132, 30)) as pilot:
            await pilot.pause(1)
            await pilot.press(*KEYS)
            await pilot.pause(0.5)
            without_web_fonts = re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)
            Path(__file__).with_name(name).write_text(without_web_fonts, "utf-8")


asyncio.run(draw("en", "screenshot.svg"))
asyncio.run(draw("zh_CN", "screenshot.zh-CN.svg"))
