"""What `edit` and `write` keep of a file, through real pi."""

import os
import struct

import pytest

from gateway.agents.agent import WriteFailed
from tests.tools.editor import Editor

ACL = "system.posix_acl_access"


@pytest.fixture
async def editor(tmp_path):
    async with Editor(tmp_path.resolve() / "project") as started:
        yield started


async def test_mode_owner_attributes_and_links_are_kept(editor):
    folder = editor.folder
    for name in ("run.sh", "linked.sh"):
        (folder / name).write_text("one, and more\n")
        if not os.geteuid():
            os.chown(folder / name, 1234, 5678)
        (folder / name).chmod(0o2750)
    (folder / "soft.sh").symlink_to("run.sh")
    os.link(folder / "linked.sh", folder / "hard.sh")

    def kept():
        stats = {path: path.lstat() for path in folder.iterdir()}
        return {path: (each.st_mode, each.st_uid, each.st_gid, each.st_nlink) for path, each in stats.items()}

    before = kept()
    for name, other in (("soft.sh", "run.sh"), ("hard.sh", "linked.sh")):
        await editor.edit(name, "one, and more", "two")
        assert (folder / other).read_text() == "two\n"
        await editor.write(name, "three, at length\n")
        assert (folder / other).read_text() == "three, at length\n"
    assert kept() == before


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs Linux")
async def test_an_access_list_is_kept(editor):
    # Linux's own layout: a version, then a tag, rights and an id for each entry. User 1234 may write.
    entries = [(1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    (file := editor.folder / "shared.txt").write_text("one\n")
    os.setxattr(file, ACL, access)
    await editor.write("shared.txt", "two\n")
    assert (file.read_text(), os.getxattr(file, ACL)) == ("two\n", access)


async def test_a_reader_never_sees_half_a_file(editor):
    (file := editor.folder / "a.txt").write_text("one\n")
    with file.open() as opened_before:
        await editor.write("a.txt", "two\n")
        assert (opened_before.read(), file.read_text()) == ("one\n", "two\n")


async def test_line_ends_and_a_bom_are_kept_and_the_proposal_is_what_is_written(editor):
    cases = {
        "a\r\nb\r\n": "a\r\nnew\r\nb\r\n",
        "\ufeffa\nb\n": "\ufeffa\nnew\nb\n",
        "\ufeffa\r\nb\r\n": "\ufeffa\r\nnew\r\nb\r\n",
        "a\r\nb\n": "a\r\nnew\r\nb\n",
    }
    file = editor.folder / "a.txt"
    uses = [
        lambda: editor.edit("a.txt", "a", "a\nnew"),
        lambda: editor.write("a.txt", "a\nnew\nb\n"),
        lambda: editor.write("a.txt", "a\r\nnew\r\nb\r\n"),
    ]
    for old, new in cases.items():
        for use in uses:
            file.write_bytes(old.encode())
            await use()
            assert file.read_bytes().decode() == new
            assert (editor.proposals[-1].before, editor.proposals[-1].after) == (old, new)
    await editor.write("new.bat", "a\r\nb\n")
    assert (editor.folder / "new.bat").read_bytes() == b"a\r\nb\n"


async def test_a_file_in_another_encoding_is_left_alone_and_nobody_is_asked(editor):
    file = editor.folder / "menu.txt"
    for old in ("café = 1".encode("latin-1"), "x = 1".encode("utf-16"), "x = 1".encode("utf-16-le")):
        file.write_bytes(old)
        assert "not UTF-8" in await editor.write("menu.txt", "café = 2")
        assert "not UTF-8" in await editor.edit("menu.txt", "1", "2")
        assert file.read_bytes() == old
    assert editor.proposals == []


async def test_what_happens_to_the_file_while_the_caller_decides_is_reported(editor):
    file = editor.folder / "a.txt"
    for meanwhile in (lambda: file.write_text("mine"), lambda: file.write_bytes(b"\xff"), file.unlink):
        file.write_text("one")
        editor.meanwhile = meanwhile
        assert "file changed" in await editor.write("a.txt", "two")
        assert not file.exists() or file.read_bytes() != b"two"
    assert editor.events == [WriteFailed("change", "the file changed in the meantime")] * 3
