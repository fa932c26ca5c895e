from gateway.chats import notes
from tests.harness.repos import git

BRANCH = notes.DEFAULT_BRANCH


def write(folder, path, text="Buy milk."):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_text(text)


def on_branch(repo, branch=BRANCH):
    paths = git(repo, "ls-tree", "-r", "-z", "--name-only", "--full-tree", branch).split("\0")[:-1]
    return {path: git(repo, "cat-file", "blob", f"{branch}:{path}") for path in paths}


async def commit(folder, save_path="docs/notes", branch=BRANCH):
    return await notes.commit(folder, save_path, branch)


async def publish(folder, name="a.md", text="Buy milk."):
    write(folder, f"docs/notes/{name}", text)
    await commit(folder)
    await notes.push(folder, BRANCH)
