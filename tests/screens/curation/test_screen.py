from dsh_workbench.engines.actions.apply import apply_plan
from dsh_workbench.engines.plans.changes import Drop
from dsh_workbench.engines.plans.plan import Plan
from tests.screens.driver import running

CODING = "invoice-rounding"


def actions(ui):
    return [change.word for change in ui.screen.draft.changes()]


async def test_a_mark_moves_the_meter_and_can_be_undone_and_redone(demo):
    async with running(demo, CODING) as ui:
        meter = ui.screen.meter
        await ui.press("D")
        assert "drop" in ui.row("▌")
        dropped = meter.after
        assert dropped < meter.before
        await ui.press("u")
        assert meter.after == meter.before
        await ui.press("ctrl+r")
        assert meter.after == dropped


async def test_dropping_a_result_takes_its_call_and_mixes_the_turn(demo):
    async with running(demo, CODING) as ui:
        await ui.press("j", "space", "j", "j", "j", "j", "D")
        draft = ui.screen.draft
        roles = [
            node.role for node, mark in zip(draft.outline.nodes, draft.effective_marks, strict=True) if mark == "drop"
        ]
        assert roles == ["assistant", "tool"]
        assert "mixed" in ui.row("▾")


async def test_a_range_of_turns_becomes_one_change(demo):
    async with running(demo, CODING) as ui:
        await ui.press("v", "j", "j", "S")
        assert ui.text.count("summarise ") == 4  # three turns and the key bar
        assert actions(ui) == ["summarise"]


async def test_what_cannot_be_done_says_why(demo):
    async with running(demo, CODING) as ui:
        await ui.press("g")
        for key, reason in {"enter": "to review", "D": "always stay", "e": "regenerates", "M": "Only tool"}.items():
            await ui.press(key)
            assert reason in ui.notices
        assert actions(ui) == []


async def test_compacting_spares_recent_and_kept_turns(demo):
    async with running(demo, CODING) as ui:
        await ui.press("j", "K", "c", "plus")
        draft = ui.screen.draft
        effective_marks = [draft.turn_mark(turn.positions) for turn in draft.outline.turns]
        assert effective_marks == ["summarise", "keep", *["summarise"] * 9, *["recent"] * 3]


async def test_the_dialogue_view_leaves_out_tools_and_injections(demo):
    async with running(demo, CODING) as ui:
        await ui.press("space")
        assert "● injected" in ui.screen.pane.text
        await ui.press("d")
        assert "● injected" not in ui.screen.pane.text
        assert "injected " not in "".join(ui.text.splitlines()[2:])


async def test_search_unfolds_steps_and_wraps(demo):
    async with running(demo, CODING) as ui:
        await ui.press("slash")
        await ui.type("CREDIT NOTE")
        await ui.press("enter")
        matches = ui.screen.search.matches
        assert len(matches) > 1
        assert ui.screen.turns.current.position == matches[0]
        assert "credit note" in ui.screen.pane.text.lower()
        await ui.press("n")
        assert ui.screen.turns.current.position == matches[1]
        await ui.press("N", "N")
        assert ui.screen.turns.current.position == matches[-1]
        await ui.press("escape")
        assert ui.screen_name == "CurationScreen"
        assert "◆" not in ui.text


async def test_escapes_and_markup_in_the_log_are_shown_not_obeyed(demo):
    async with running(demo, CODING) as ui:
        await ui.press("slash")
        await ui.type("[bold]")
        await ui.press("enter", "z")
        assert "[bold]" in ui.text
        assert "␛[" in ui.text
        assert "\x1b" not in ui.text


async def test_a_draft_is_saved_at_once_and_comes_back(demo):
    async with running(demo, CODING) as ui:
        await ui.press("D", "j", "M")
        expected = ui.screen.draft.marks
        async with running(demo, CODING) as second:  # while the first has not closed, as after a crash
            assert second.screen.draft.marks == expected
            assert "Your draft is back" in second.notices


async def test_two_windows_do_not_overwrite_each_others_draft(demo):
    async with running(demo, CODING) as first:
        async with running(demo, CODING) as second:
            await second.press("e", "x", "escape")
        await first.press("j", "D")
    async with running(demo, CODING) as ui:
        assert actions(ui) == ["edit", "drop"]
        await ui.press("X")
    async with running(demo, CODING) as ui:
        assert actions(ui) == []


async def test_a_draft_follows_a_changing_log_and_names_the_marks_it_lost(demo):
    async with running(demo, CODING) as ui:
        await ui.press("j", "S", "j", "D")
        nodes, turn = ui.screen.draft.outline.nodes, ui.screen.draft.outline.turns[1].positions
        apply_plan(
            demo,
            ui.screen.open_session.log,
            Plan("other", (Drop(nodes[turn[0]].seq, nodes[turn[-1]].seq),)),
        )
        await ui.sees("Marks that no longer apply")
        assert actions(ui) == ["drop"]
        await ui.press("L")
        assert "summarise: There's a reconcile script" in ui.text
        await ui.press("f")
        assert "no longer apply" not in ui.text


async def test_an_unreadable_draft_is_set_aside_not_overwritten(demo):
    async with running(demo, CODING) as ui:
        await ui.press("D")
    (path,) = demo.data_folder.glob("drafts/*/*")
    path.write_text("{half")
    async with running(demo, CODING) as ui:
        await ui.press("S")
        assert "could not be read" in ui.notices
    assert "{half" in [file.read_text() for file in path.parent.iterdir()]


async def test_a_curate_patch_is_labelled_and_can_be_made_permanent(demo):
    async with running(demo, "release-notes") as ui:
        (patched,) = [node for node in ui.screen.draft.outline.nodes if node.patched]
        ui.screen.turns.reveal(ui.screen.draft.outline.position_of[patched.seq])
        await ui.settle()
        assert "only while dsh-curate is loaded" in ui.screen.pane.text
        await ui.press("P", "enter", "a")
        node = ui.stored("release-notes").surface.get(patched.seq)
        assert (node.content, node.patched) == (patched.patched, None)


async def test_the_palette_runs_a_command(demo):
    async with running(demo, CODING) as ui:
        await ui.press("ctrl+p")
        await ui.type("Mask tool")
        await ui.sees("Mask tool output")
        await ui.press("enter")
        await ui.until(lambda: ui.screen_name == "CurationScreen" and "mask" in actions(ui))


async def test_the_mouse_folds_and_presses_keys(demo):
    async with running(demo, CODING) as ui:
        await ui.pilot.click("TurnList", offset=(2, 3))
        await ui.settle()
        assert "▾  2" in ui.row("▌")
        await ui.pilot.click("KeyBar", offset=(ui.text.splitlines()[-1].index("D drop"), 0))
        await ui.settle()
        assert actions(ui) == ["drop"]
