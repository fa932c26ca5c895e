from tests.tools.editor import Editor


def all_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


async def test_notes_go_into_the_save_path_and_replace_nothing(folder):
    async def save(path, content, **options):
        return await folder.use("write_file", path=path, content=content, **options)

    assert await save("plan.md", "first") == "Saved docs/notes/plan.md."
    assert await save("docs/notes/plan.md", "second") == (
        "docs/notes/plan.md already exists and was kept. Saved docs/notes/plan-2.md instead."
    )
    assert await save("docs/notes/ideas/café.TXT", "crème") == "Saved docs/notes/ideas/café.TXT."
    assert await save("plan.md", "third", _save_path="voice/") == "Saved voice/plan.md."
    notes = ["docs/notes/plan.md", "docs/notes/plan-2.md", "docs/notes/ideas/café.TXT", "voice/plan.md"]
    assert [(folder.path / note).read_text() for note in notes] == ["first", "second", "crème", "third"]


async def test_a_refused_note_leaves_no_trace(repo):
    repo.link("away", "../outside")
    repo.link("meta", ".git")
    before = all_under(repo.path.parent)

    for reason, paths in {
        "outside the project": ["../outside/a.md", str(repo.path.parent / "a.md")],
        "Notes go in docs/notes": ["src/a.md", "docs/notes/../a.md", "docs/notes-two/a.md", "docs/notes"],
        "must end in .md or .txt": ["run.py", "a.md.sh", "Makefile"],
        "start with a dot": [".hidden.md", "docs/notes/.claude/a.md"],
        "off limits": [".git/a.md", "secrets.txt"],
        "as instructions": [
            "AGENTS.md",
            "claude.MD",
            "CLAUDE.local.md",
            "AGENTſ.md",
            "docs/notes/a/GEMINI.md",
        ],
    }.items():
        for path in paths:
            assert reason in await repo.use("write_file", path=path, content="x"), path
    for save_path in [
        ".",
        "",
        "docs/..",
        ".git",
        ".github/notes",
        "~/notes",
        "../outside",
        str(repo.path.parent),
    ]:
        assert "cannot hold notes" in await repo.use(
            "write_file", path="a.md", content="x", _save_path=save_path
        )
    for save_path in ["away", "away/notes", "meta"]:
        assert "is a symlink" in await repo.use("write_file", path="a.md", content="x", _save_path=save_path)
    # With no model, in whose context it would not fit.
    async with Editor(repo.path) as editor:
        assert "1 MB at most" in await editor.use("write_file", path="a.md", content="x" * (2**20 + 1))
    assert all_under(repo.path.parent) == before


async def test_a_note_is_never_written_through_a_link(folder):
    outside, notes = folder.at("../outside"), folder.at("docs/notes")
    notes.link("soft.md", outside.path / "private.txt")
    notes.link("dangling.md", outside.path / "new.md")
    notes.link("deeper", outside.path)
    (notes.path / "hard.md").hardlink_to(outside.path / "private.txt")
    before = all_under(outside.path)

    for name in ["soft", "dangling", "hard"]:
        assert f"{name}-2.md" in await folder.use("write_file", path=f"{name}.md", content="note")
        assert (notes.path / f"{name}-2.md").read_text() == "note"
    assert "is a symlink" in await folder.use("write_file", path="docs/notes/deeper/a.md", content="note")
    assert all_under(outside.path) == before
