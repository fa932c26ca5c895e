import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(
        ["git", *identity, *arguments], cwd=folder, text=True, stderr=subprocess.PIPE
    )


def make_repo(folder: Path) -> Path:
    """A small real repo, whose last commit is "Double the retry delay"."""
    folder.mkdir(parents=True)
    git(folder, "init")
    for delay, subject in enumerate(["Add the retry loop", "Double the retry delay"], 1):
        (folder / "retry.py").write_text(f"DELAY_S = {delay}\n")
        git(folder, "add", ".")
        git(folder, "commit", "-m", subject)
    return folder
