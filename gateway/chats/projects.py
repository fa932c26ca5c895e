"""The folders that a caller may ask about."""

from collections.abc import Sequence
from pathlib import Path

NO_PROJECTS = "There are no projects. Set DEVELOPER_DIR to the folder that holds them, or start in a repo."


class Projects:
    def __init__(self, parents: Sequence[Path]) -> None:
        """With no `parents`: the folders in ~/Developer, or else just the repo that we run in."""
        developer = Path.home() / "Developer"
        self._parents = parents or ([developer] if developer.is_dir() else [])
        repos = (folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").exists())
        # A home folder can be a repo of dotfiles, but it is no project.
        self._repo = None if self._parents else next((repo for repo in repos if repo != Path.home()), None)

    def by_name(self) -> dict[str, Path]:
        found = {self._repo.name: self._repo} if self._repo else {}
        for parent in self._parents:
            for folder in sorted(parent.glob("[!.]*/")):
                name = folder.name
                if name in found:
                    name = f"{name} ({parent.name})"
                if name.isprintable():
                    found[name] = folder.resolve()
        return dict(sorted(found.items(), key=lambda item: item[0].casefold()))
