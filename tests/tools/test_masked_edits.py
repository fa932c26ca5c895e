"""The model changes files of which it has seen only the masked text, through real pi."""

import pytest

from gateway.workspace.changes import description
from tests.tools.editor import Editor

MASK = "[masked secret]"
FIRST, SECOND = "Zq7" + "vR2mX9", "k4T" + "w8Lp3N"
SETTINGS = f'HOST = "db"\r\nPASSWORD = "{FIRST}"\r\nPORT = 1\r\n'
SERVICES = f"web:\n  password: {FIRST}\n  port: 1\ndb:\n  password: {SECOND}\n  port: 2\n"


@pytest.fixture
async def editor(tmp_path):
    async with Editor(tmp_path.resolve() / "project") as started:
        (started.folder / "settings.py").write_bytes(SETTINGS.encode())
        (started.folder / "services.yml").write_text(SERVICES)
        yield started


async def test_a_secret_outlives_changes_around_it_and_the_proposal_is_what_is_written(editor):
    shown = await editor.use("read_file", path="settings.py")
    assert MASK in shown
    await editor.write("settings.py", shown.replace("PORT = 1", "PORT = 2") + "\n")
    await editor.edit("settings.py", f'"db"\nPASSWORD = "{MASK}"', f'"cache"\nPASSWORD = "{MASK}"')
    await editor.edit("services.yml", f"db:\n  password: {MASK}\n", f"store:\n  password: {MASK}\n")
    wanted = [
        SETTINGS.replace("PORT = 1", "PORT = 2"),
        SETTINGS.replace("PORT = 1", "PORT = 2").replace("db", "cache"),
        SERVICES.replace("db:", "store:"),
    ]
    assert [proposal.after for proposal in editor.proposals] == wanted
    assert [
        (editor.folder / name).read_bytes().decode() for name in ("settings.py", "services.yml")
    ] == wanted[1:]
    assert "changing the line" in description.describe(editor.proposals[0], editor.folder)


async def test_a_line_with_a_mask_can_be_changed_and_each_secret_keeps_its_place(editor):
    def calls(first: str, second: str) -> list[str]:
        one, other = f'login(user="a", password="{first}")', f'connect(secret="{second}")'
        changed = one.replace('"a"', '"b"')
        return [f"{one}\n{other}", f"if ready:\n  {one}\n  {other}", f"if ready:\n  {other}\n  {changed}"]

    real, shown = calls(FIRST, SECOND), calls(MASK, MASK)
    (file := editor.folder / "app.py").write_text(real[0])
    for step in (1, 2):
        answer = await editor.edit("app.py", shown[step - 1], shown[step])
        assert file.read_text() == real[step]
        assert FIRST not in answer and SECOND not in answer
    assert "cannot tell which" in await editor.edit("app.py", shown[2], f'secret = "{MASK}"')


async def test_a_secret_can_be_taken_out_and_is_shown_but_not_spoken(editor):
    await editor.edit("settings.py", f'"{MASK}"', "read()")
    assert (editor.folder / "settings.py").read_bytes().decode() == SETTINGS.replace(f'"{FIRST}"', "read()")
    (proposal,) = editor.proposals
    assert f'-PASSWORD = "{FIRST}"' in description.diff(proposal, editor.folder)
    assert description.describe(proposal, editor.folder).endswith("removing 1 line and adding 1 line.")


async def test_no_mask_is_written_and_no_secret_is_moved_or_uncovered(editor):
    before = {path: path.read_bytes() for path in editor.folder.iterdir()}
    refusals = [
        await editor.edit("settings.py", "PORT = 1", f'COPY = "{MASK}"'),
        await editor.edit("settings.py", f'PASSWORD = "{MASK}"', f'# It is "{MASK}"'),
        await editor.edit("settings.py", "PASSWORD", "PLAIN"),
        await editor.write("services.yml", await editor.use("read_file", path="services.yml")),
        await editor.write("copy.py", f'PASSWORD = "{MASK}"\n'),
        await editor.use("bash", command=f"echo '{MASK}' > settings.py"),
        await editor.use("write_file", path="note.md", content=f"The password is {MASK}."),
    ]
    assert [refusal for refusal in refusals if "nothing was done" not in refusal] == []
    assert "one place only" in await editor.edit("services.yml", f"password: {MASK}", "password:")
    assert editor.proposals == []
    assert {path: path.read_bytes() for path in editor.folder.iterdir()} == before


async def test_an_edit_cannot_tell_a_right_guess_at_a_secret_from_a_wrong_one(editor):
    for guess in ('"{}', "{}"):
        right, wrong = (guess.format(start) for start in (FIRST[:3], "Yy1"))
        assert await editor.edit("settings.py", right, right) == await editor.edit(
            "settings.py", wrong, wrong
        )
    assert "Could not find" in await editor.edit("settings.py", "\U000f0000", "")
    assert editor.proposals == []


async def test_a_file_that_really_holds_the_masks_words_can_be_edited(editor):
    (file := editor.folder / "guide.md").write_text(f"Keys read {MASK}.\nEnd \U000f0000.\n")
    await editor.edit("guide.md", f"read {MASK}.\nEnd", f"read {MASK}.\nStop")
    assert file.read_text() == f"Keys read {MASK}.\nStop \U000f0000.\n"
