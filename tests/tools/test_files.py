import os

from tests.tools.project import SECRET

FILES = {
    "README.md": "# Retry\n",
    "src/retry.py": "DELAY_S = 25\r\ndef retry(job):\r\n    return job()\r\n",
    "src/pages/[id].tsx": "<b>one</b><b>two</b>\n",
}


async def test_a_folder_that_is_no_repo_is_read_listed_and_searched(folder):
    folder.write({**FILES, "node_modules/left/retry.py": "def retry(): ...\n", "empty.txt": ""})
    assert (
        await folder.use("read_file", path="src/retry.py")
        == "DELAY_S = 25\ndef retry(job):\n    return job()"
    )
    assert await folder.use("read_file", path=str(folder.path / "src/../README.md")) == "# Retry"
    assert await folder.use("read_file", path="empty.txt") == "(empty)"
    assert await folder.lines("list_dir") == ["README.md", "empty.txt", "src/"]
    assert await folder.lines("list_dir", path=None) == ["README.md", "empty.txt", "src/"]
    assert await folder.lines("tree") == ["README.md", "empty.txt", "src/", "  pages/", "  retry.py"]
    assert await folder.lines("tree", path="src/", depth=5) == ["pages/", "  [id].tsx", "retry.py"]
    assert await folder.lines("grep_search", pattern="def retry") == [
        "[Not searched: ignored node_modules/.]",
        "src/retry.py:2: def retry(job):",
    ]

    assert await folder.use("read_file", path="gone.py") == "gone.py does not exist."
    assert await folder.use("read_file", path="src") == "src is a folder: use list_dir."
    assert await folder.use("list_dir", path="README.md") == "README.md is not a folder: use read_file."
    for tool in ["git_log", "git_show", "git_blame", "git_diff", "git_branch", "git_show_file"]:
        assert "not a git repository" in await folder.use(tool, ref="HEAD", path="README.md")


async def test_patterns_are_read_as_models_write_them(folder):
    folder.write(FILES)
    for pattern in [
        r"\bDELAY_S\s=\s\d+$",
        r"^(?:WAIT|DELAY)_\w+?",
        r"[[:digit:]]{2}",
        r"\<25\>",
        r"(?i)delay_s",
        r"(?P<name>\p{Lu}{5})",
        r"\_S\ =",
    ]:
        assert await folder.use("grep_search", pattern=pattern) == "src/retry.py:1: DELAY_S = 25", pattern
    assert await folder.use("grep_search", pattern="delay") == "No matches."
    assert ":1: " in await folder.use(
        "grep_search", pattern="delay", path="src/retry.py", case_insensitive=True
    )
    assert "not a valid regular expression" in await folder.use("grep_search", pattern="retry(")

    for pattern, found in {
        "*.py": ["src/retry.py"],
        "readme*": ["README.md"],
        "src/*": ["src/pages/", "src/retry.py"],
        "**/*.{md,py}": ["README.md", "src/retry.py"],
        "./src/**/r?tr[a-z].py": ["src/retry.py"],
        "src/pages/[id].tsx": ["src/pages/[id].tsx"],
        "*.rs": ["No files match."],
    }.items():
        assert await folder.lines("glob_find", pattern=pattern) == found, pattern


async def test_what_git_ignores_is_left_out_of_listings_and_searches(repo):
    repo.commit("Start", {"kept.log": "needle\n", "deleted.py": "needle\n"})
    (repo.path / "deleted.py").unlink()
    repo.write({".gitignore": "*.log\nbuild/\n"})
    repo.write(
        dict.fromkeys(["src/new.py", "src/run.log", "build/deep/out.py", "lib/a.py", "lib/a.o"], "needle\n")
    )
    repo.at("lib").git("init")
    repo.at("lib").write({".gitignore": "*.o\n"})

    note, *found = await repo.lines("grep_search", pattern="needle")
    assert note == "[Not searched: ignored build/, lib/a.o, src/run.log.]"
    assert await repo.lines("glob_find", pattern="out.py") == [note, "No files match."]
    assert found == ["kept.log:1: needle", "lib/a.py:1: needle", "src/new.py:1: needle"]
    assert await repo.lines("list_dir") == [".gitignore", "kept.log", "lib/", "src/"]
    assert await repo.lines("list_dir", path="src") == ["new.py"]
    assert await repo.lines("tree", path="build") == ["deep/", "  out.py"]
    assert await repo.lines("list_dir", path="build/deep") == ["out.py"]


async def test_reads_stay_inside_the_project(repo):
    repo.commit("Start", {"a.txt": "marker inside\n", "was-a-folder/private.txt": "old\n"})
    repo.at("../project-two").write({"private.txt": SECRET})
    (repo.path / "was-a-folder/private.txt").unlink()
    (repo.path / "was-a-folder").rmdir()
    repo.link("was-a-folder", "../outside")
    repo.link("out.txt", "../outside/private.txt")
    repo.link("in.txt", "a.txt")
    repo.link("loop", ".")

    for path in [
        "../outside/private.txt",
        "../project-two/private.txt",
        str(repo.path.parent / "outside/private.txt"),
        "out.txt",
        "was-a-folder/private.txt",
    ]:
        for tool in ["read_file", "grep_search", "git_blame"]:
            assert await repo.use(tool, path=path, pattern=".") == f"{path} is outside the project."
    for tool in ["list_dir", "tree"]:
        for path in ["..", "was-a-folder"]:
            assert await repo.use(tool, path=path) == f"{path} is outside the project."
    assert "outside the project" in await repo.use("glob_find", pattern="../outside/*")
    assert "control characters" in await repo.use("read_file", path="a.txt\0")
    assert await repo.lines("tree", depth=9) == ["a.txt", "in.txt", "loop"]
    assert await repo.lines("grep_search", pattern="marker") == [
        "[Not searched: 2 off limits; 2 binary, linked or unreadable.]",
        "a.txt:1: marker inside",
    ]
    assert await repo.use("read_file", path="in.txt") == "marker inside"
    assert "was-a-folder/private.txt (+0 -1)" in await repo.use("git_diff")


async def test_long_output_comes_in_pages(folder):
    folder.write(
        {"long.txt": "".join(f"line {n}\n" for n in range(1, 1201)), "wide.txt": f"{'w' * 999}\n" * 50}
    )
    first = await folder.lines("read_file", path="long.txt")
    assert first[-2:] == ["line 500", "[Lines 1-500 of 1200. For more, call again with offset=501.]"]
    last = await folder.lines("read_file", path="long.txt", offset=1001)
    assert (last[0], last[-1]) == ("line 1001", "line 1200")
    assert "there are 1200 lines" in await folder.use("read_file", path="long.txt", offset=1201)
    assert (await folder.use("read_file", path="wide.txt")).endswith("offset=21.]")
    assert (await folder.use("grep_search", pattern="line")).startswith("[Stopped at 1000 matches.")


async def test_awkward_files_and_patterns_neither_hang_nor_flood(repo):
    repo.commit("Start", {"image.png": b"\x89PNG\0needle", "a" * 60: "a" * 60 + "!\n"})
    repo.write({"huge.min.js": "x" * 50_000 + "needle" + "x" * 50_000})
    os.truncate(repo.path / "huge.min.js", 5 * 2**30)
    os.mkfifo(repo.path / "pipe")

    for tool in ["read_file", "grep_search", "git_blame"]:
        assert await repo.use(tool, path="pipe", pattern=".") == "pipe is not a regular file."
    for tool in ["read_file", "git_blame", "git_show_file"]:
        assert "is a binary file" in await repo.use(tool, path="image.png", ref="HEAD")
    huge = await repo.use("read_file", path="huge.min.js")
    assert len(huge) < 2200
    assert huge.endswith("[Only the first 8 MB can be read.]")
    skipped, match, note = await repo.lines("grep_search", pattern="needle")
    assert skipped == "[Not searched: 2 binary, linked or unreadable.]"
    assert "xneedlex" in match
    assert len(match) < 300
    assert note == "[Only the first 8 MB of huge.min.js were searched.]"
    assert "takes too long" in await repo.use("grep_search", pattern="^(a+)+$")
    assert "takes too long" in await repo.use("glob_find", pattern="*a" * 20 + "b")


async def test_a_pattern_sees_one_line_at_a_time(folder):
    folder.write({"a.txt": "one\r\ntwo\r\nthree\r\n"})
    for pattern in ("^two$", r"two(?!\s)", r"(?<!\s)two", r"\Atwo\Z", "(?i)^TWO", "^t[^h]*$"):
        assert await folder.lines("grep_search", pattern=pattern) == ["a.txt:2: two"]
    assert await folder.use("grep_search", pattern=r"one\s+two") == "No matches."


async def test_text_is_found_in_utf_16_and_after_a_byte_order_mark(repo):
    text = f"\ufeffnaïve needle\r\npassword = '{SECRET}'\r\n" + "padding\r\n" * 2000
    encodings = ["utf-16-be", "utf-16-le", "utf-8"]
    repo.commit("Start", {name: text.encode(name) for name in encodings} | {".gitattributes": "utf-* diff\n"})

    assert await repo.lines("grep_search", pattern="^naïve needle$") == [
        f"{name}:1: naïve needle" for name in encodings
    ]
    for name in encodings:
        for tool in ["read_file", "git_show_file", "git_blame"]:
            first, second, *_ = await repo.lines(tool, path=name, ref="HEAD")
            assert first.endswith("naïve needle") and "\ufeff" not in first, (tool, name)
            assert second.endswith("password = '[masked secret]'"), (tool, name)
        assert "+password = '[masked secret]'" in await repo.use("git_show", ref="HEAD", path=name)
