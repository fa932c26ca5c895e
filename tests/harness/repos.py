import subprocess
from pathlib import Path


def make_repo(folder: Path) -> Path:
    """A small real repo, whose last commit is "Double the retry delay"."""
    folder.mkdir(parents=True)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]

    def git(*arguments: str) -> None:
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)

    git("init")
    for delay, subject in enumerate(["Add the retry loop", "Double the retry delay"], 1):
        (folder / "retry.py").write_text(f"DELAY_S = {delay}\n")
        git("add", ".")
        git("commit", "-m", subject)
    return folder
