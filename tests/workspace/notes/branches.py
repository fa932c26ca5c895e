from gateway.workspace import notes
from tests.harness.repos import git

BRANCH, CHAT = notes.DEFAULT_BRANCH, "c0ffee"


def write(folder, path, text="Buy milk."):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_text(text)


def on_branch(repo, branch=BRANCH):
    paths = git(repo, "ls-tree", "-r", "-z", "--name-only", "--full-tree", branch).split("\0")[:-1]
    return {path: git(repo, "cat-file", "blob", f"{branch}:{path}") for path in paths}


async def commit(folder, save_path="docs/notes", branch=BRANCH, chat=CHAT):
    """As if the chat had written all that is under the save path."""
    paths = [str(path.relative_to(folder)) for path in (folder / save_path).rglob("*")]
    return await notes.commit(folder, notes.read_notes(folder, paths), branch, chat)


async def push(folder, chat=CHAT):
    await notes.push(folder, BRANCH, chat)


async def publish(folder, name="a.md", text="Buy milk."):
    write(folder, f"docs/notes/{name}", text)
    await commit(folder)
    await push(folder)
