"""What a caller hears of a change that fails, and what becomes of a dictated note."""

from tests.harness.scoring import plain
from tests.replay.calling import edit, place_calls, when_quiet
from tests.workspace.notes.branches import on_branch, write


def test_a_change_that_was_not_made_is_spoken_whatever_the_model_says(player, model, home, billing):
    model.answers(edit("2", "9"), "It is nine now.")

    async def prepare(chats):
        chat = chats.for_project("billing")
        chat.configure({"edit_mode": True})
        decide = chat.approvals.decide

        def after_the_user_saved(*decision):
            write(billing, "retry.py", "DELAY_S = 5\n")
            return decide(*decision)

        chat.approvals.decide = after_the_user_saved

    says = ["Shall I", "Going ahead", "retry dot py was not made, because the file changed"]
    call = {"caller": ["Make the delay nine.", when_quiet("I approve.")], "expect": {"says": says}}
    (task,) = place_calls(player, home, prepare, call)
    assert task.approvals[0].failure == "The file changed in the meantime."
    assert (billing / "retry.py").read_text() == "DELAY_S = 5\n"


def test_a_dictated_note_is_committed_and_its_neighbours_are_not(player, home, billing):
    write(billing, "docs/notes/diary.md")

    async def prepare(chats):
        chats.for_project("billing").configure({"auto_commit": True})

    call = {"caller": ["Take a note. The release is late. End note."], "expect": {"says": "Saved the note"}}
    place_calls(player, home, prepare, call)
    assert [plain(note) for note in on_branch(billing).values()] == ["the release is late"]
