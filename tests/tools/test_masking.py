"""No secret reaches the model by any tool, however the text is cut, searched or compared."""

import re
import shlex
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from gateway.agents.pi.install import pi_command
from gateway.agents.pi.setup import PiSetup
from gateway.agents.pi.tools import ToolHost
from tests.tools.editor import Editor
from tests.tools.project import SECRET
from tests.tools.test_rules import MASK, generated, pem

TOKEN = "gh" + "p_" + generated(36)
FILES = {
    "config.yaml": f"db:\n  password: {SECRET}\n",
    "settings.py": f'SECRET_KEY = "{SECRET}"\n',
    "docker-compose.yml": f"environment:\n  - POSTGRES_PASSWORD={SECRET}\n",
    ".gitmodules": f"[submodule]\n\turl = https://bot:{SECRET}@example.com/a.git\n",
    "deploy.yaml": f"- name: API_KEY\n  value: {SECRET}\n",
    "release.sh": f"publish {TOKEN}\n",
}


@pytest.fixture
def use_tool(use_hosted_tool):
    return use_hosted_tool


def parts_of(secret: str, text: str) -> list[str]:
    return [secret[at : at + 8] for at in range(len(secret) - 7) if secret[at : at + 8] in text]


async def test_every_reading_tool_masks(repo):
    repo.commit(f"Use {TOKEN}\n\npassword: {SECRET}", FILES)
    repo.write({name: text.replace(SECRET, f"{SECRET}2") for name, text in FILES.items()})

    for name, text in FILES.items():
        expected = text.replace(SECRET, MASK).replace(TOKEN, MASK).splitlines()
        assert await repo.lines("read_file", path=name) == expected
        assert await repo.lines("git_show_file", ref="HEAD", path=name) == expected
        assert (await repo.use("git_blame", path=name)).endswith(expected[-1])
    assert (await repo.use("grep_search", pattern=".")).count(MASK) == len(FILES)
    assert (await repo.use("git_show", ref="HEAD")).count(MASK) == len(FILES) + 2
    assert {f"-  value: {MASK}", f"+  value: {MASK}"} <= set(await repo.lines("git_diff"))
    assert (await repo.use("git_log")).endswith(f"Use {MASK}")
    assert await repo.use("read_file", path=TOKEN) == f"{MASK} does not exist."


async def test_a_secret_is_masked_before_its_text_is_cut(repo):
    def files(last: str) -> dict[str, str]:
        # Git heads a hunk with the first 80 bytes of an earlier line.
        return {"a.py": f"call({'x' * 50}, '{TOKEN}')\n" + "  same\n" * 9 + f"  {last}\n"}

    key = pem(rsa.generate_private_key(65537, 2048))
    body = key.splitlines()[1:-1]
    repo.commit("Start", files("one") | {"key.txt": key, "long.js": f"{'x' * 1980} {TOKEN}"})
    repo.write(files("two") | {"key.txt": key.replace(body[12], body[3]), "b.js": f"found{' ' * 215}{TOKEN}"})

    assert parts_of(TOKEN, await repo.use("read_file", path="long.js")) == []
    assert parts_of(TOKEN, await repo.use("grep_search", pattern="found")) == []
    diff = await repo.use("git_diff")
    assert "+  two" in diff and f"+{MASK}" in diff
    assert parts_of(TOKEN + "".join(body), diff) == []
    last_page = await repo.lines("read_file", path="key.txt", offset=len(body) + 1)
    assert last_page == [MASK, key.splitlines()[-1]]


async def test_a_diff_masks_a_value_whose_name_lies_outside_the_hunk(repo):
    def files(last: str) -> dict[str, str]:
        rest = f"a: 1\nb: 2\nc: {last}\n"
        return {
            "pair.yaml": f"- name: DB_PASSWORD\n  value: {SECRET}\n{rest}",
            "folded.yaml": f"api_key: >-\n  {SECRET}\n{rest}",
            "settings.py": f"SECRET_KEY = (\n    '{SECRET}')\n{rest}",
            "block.yaml": "password: |\n" + "  line\n" * 50 + f"  {SECRET}{last}\n",
            # Git heads the hunk with the secret's line.
            "heading.py": f'SECRET = """\n{SECRET}\n"""\n' + " same\n" * 9 + f" {last}\n",
            "plain.py": "def main():\n" + " same\n" * 9 + f" {last}\n",
        }

    repo.commit("Start", files("one"))
    repo.write(files("two"))
    uncommitted = await repo.lines("git_diff")
    repo.commit("Change")

    for lines in [uncommitted, await repo.lines("git_show", ref="HEAD")]:
        assert {f"   value: {MASK}", f"     '{MASK}')", f"-  {MASK}", f"+  {MASK}", "+c: two"} <= set(lines)
        assert "@@ -8,4 +8,4 @@ def main():" in lines
        assert lines.count(" same") == 0 and lines.count("  same") == 6


async def test_a_search_cannot_tell_a_right_guess_from_a_wrong_one(folder):
    folder.write({"a.ini": f"password = {SECRET}\n", "b.ini": "note = mask it\n"})
    for form in [
        "= {}",
        "{}",
        "masked|{}",
        "secret\\]|{}",
        "^(?=.*masked)|{}",
        "{}(.*.*.*.*.*.*)*!",
        "(?i)MASKED|{}",
    ]:
        right, wrong = [
            await folder.use("grep_search", pattern=form.format(guess)) for guess in ["hun", "zun"]
        ]
        assert right == wrong, form
    for pattern in [
        "password = .+",
        "masked",
        "passwords?",
        "absent|pass(word)? =",
        r"\x70assword",
        "x{0,9}pass",
    ]:
        assert await folder.use("grep_search", pattern=pattern) == f"a.ini:1: password = {MASK}", pattern


async def test_a_commands_output_is_masked_before_it_is_cut_or_kept(tmp_path, monkeypatch):
    own_key = generated(30)
    monkeypatch.setenv("ACME_API_KEY", own_key)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "a.yaml").write_text(f"password: {SECRET}\n")
    (tmp_path / "token.txt").write_text(TOKEN)
    async with Editor(tmp_path) as editor:
        for command, shown in {
            "cat a.yaml; exit 3": f"password: {MASK}",
            "grep --color=always word a.yaml": f"password: {MASK}",
            "head -c 20 token.txt; sleep 0.1; tail -c 20 token.txt": MASK,
            "echo $ACME_API_KEY": MASK,
        }.items():
            assert (await editor.use("bash", command=command)).splitlines()[0] == shown
        # pi shows the last 50 kB, which begin inside the token.
        tail = await editor.use("bash", command="cat token.txt; printf '%51170s.'")
        long = await editor.use("bash", command="cat a.yaml; seq 300000; cat a.yaml")

    assert parts_of(TOKEN, tail) == []
    kept = Path(re.search(r"Full output: (.*)\]", long)[1]).read_text().splitlines()
    assert (kept[0], len(kept), kept[-1]) == (f"password: {MASK}", 300002, f"password: {MASK}")


async def test_a_pi_of_the_users_own_masks_too_and_shows_nothing_without_the_rules(folder, monkeypatch):
    async def read() -> str:
        tools = ToolHost(lambda _: None)
        await tools.start(setup, folder.path, editing=False)
        try:
            return (await tools.use("grep_search", {"pattern": "publish"}))["content"][0]["text"]
        finally:
            await tools.rpc.close()

    own = folder.at("../bin")
    own.write({"pi": f'#!/bin/sh\nexec {shlex.join(pi_command())} "$@"\n'})
    (own.path / "pi").chmod(0o755)
    setup = PiSetup(pi_command(str(own.path / "pi")))
    folder.write(FILES)
    assert await read() == f"release.sh:1: publish {MASK}"

    for name in ["HOME", "XDG_CACHE_HOME"]:
        monkeypatch.setenv(name, str(own.path))
    assert await read() == "The rules that mask secrets could not be loaded: run `orderwire setup`."
