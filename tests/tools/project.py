import os
import subprocess
from pathlib import Path

# Planted wherever a tool must not look.
SECRET = "hunter2-marker"

_GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
}


class Project:
    """A folder that a test fills, and on which the model uses its tools."""

    def __init__(self, path: Path, use_tool) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._use_tool = use_tool

    def at(self, relative: str) -> "Project":
        return Project((self.path / relative).resolve(), self._use_tool)

    async def use(self, tool: str, **arguments) -> str:
        """The tool's result. Whatever else a test asserts, this never holds the secret."""
        result = await self._use_tool(self.path, tool, **arguments)
        assert SECRET not in result
        return result

    async def lines(self, tool: str, **arguments) -> list[str]:
        return (await self.use(tool, **arguments)).split("\n")

    def write(self, files: dict[str, str | bytes]) -> None:
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def link(self, name: str, target: str | Path) -> None:
        (self.path / name).symlink_to(target)

    def git(self, *arguments: str, stdin: str = "", check: bool = True) -> str:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        return subprocess.run(
            ["git", *arguments],
            cwd=self.path,
            env=inherited | _GIT_ENVIRONMENT,
            input=stdin,
            check=check,
            capture_output=True,
            text=True,
            errors="replace",
        ).stdout.strip()

    def commit(self, message: str, files: dict[str, str | bytes] | None = None) -> str:
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")
