"""pi's session files (pi's docs/session-format.md): those of the user's terminals, and a chat's own."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from gateway.agents import session_files
from gateway.agents.agent import SessionSpec
from gateway.agents.session_files import Entry, SessionFormat, string_field, string_in

_ID = string_field("id")
# The extension marks each turn's start. A fork renames the other chat's marks, or they would count as drafts.
_MARK, _FORKED_MARK = "orderwire-turn", "orderwire-forked-turn"
# In a masked file's header. What is added later comes from the caller, the model or our masking tools.
_MASKED = "orderwireMasked"


def pi_home() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()


def _chosen_folders() -> list[str]:
    """Where pi has been told to keep all its sessions instead (its docs/settings.md)."""
    settings = session_files.settings_in(pi_home() / "settings.json")
    named = [os.environ.get("PI_CODING_AGENT_SESSION_DIR"), settings.get("sessionDir")]
    folders = (Path(name).expanduser() for name in named if isinstance(name, str))
    return [str(folder) for folder in folders if folder.is_absolute()]


FORMAT = SessionFormat(
    pi_home,
    "sessions",
    names={b'"session_info"': string_field("name")},
    identify=lambda _stem, name, head, _tail: (string_in(_ID.search(head, 0, head.find(b"\n"))), name),
    id_field="id",
    parent_field="parentId",
    turn_ends=(re.compile(rb'"stopReason": ?"(?!tool)'),),
    untyped_text=re.compile(r"<[a-z_-]+>"),
    other_folders=_chosen_folders,
)


@dataclass(frozen=True)
class History:
    """Which models, as PROVIDER/ID, have had a session's text."""

    # The last one of the session that this is a fork of.
    inherited: str | None
    # Those that have answered in this chat, the latest last.
    used: tuple[str, ...]
    # The session has no entry at all.
    blank: bool


class PiSession(SessionSpec):
    def file(self) -> Path | None:
        return next(self.folder.absolute().glob(f"*_{self.session_id}.jsonl"), None)

    def prepare(self) -> tuple[Path, History]:
        """Creates, mends and masks the file as needed. It blocks. Raises SpokenError or OSError."""
        now = datetime.now(UTC)
        header = {"type": "session", "version": 3, "timestamp": now.isoformat(timespec="milliseconds")}
        own = {"id": self.session_id, "cwd": str(self.project.resolve()), _MASKED: True}
        entries: list[Entry] = []
        torn = masked = False
        if file := self.file():
            entries, torn = FORMAT.read(file)
        else:
            file = self.folder.absolute() / f"{now:%Y-%m-%dT%H-%M-%S-%f}Z_{self.session_id}.jsonl"
            entries = _fork(self.fork_of) if self.fork_of else []
        if _has_header(entries):
            header = entries.pop(0)
            masked = header.get("id") == self.session_id and _MASKED in header
        if torn or not masked:
            _blank_stray_results(entries)
            _drop_signatures(entries)
            session_files.write(file, [header | own, *entries], mask=bool(entries) and not masked)
        return file, _history(entries, forked=bool(self.fork_of))


def _fork(original: Path) -> list[Entry]:
    """pi's own `--fork` would add a line feed to an original that is in the middle of a write."""
    entries = FORMAT.read_original(original, _has_header, "it is not a pi session")
    entries[0] |= {"parentSession": str(original)}
    entries[0].pop(_MASKED, None)
    return [entry | {"customType": _FORKED_MARK} if _is_mark(entry) else entry for entry in entries]


def _has_header(entries: list[Entry]) -> bool:
    return bool(entries) and entries[0].get("type") == "session"


def _is_mark(entry: Entry) -> bool:
    return entry.get("customType") == _MARK


def _blank_stray_results(entries: list[Entry]) -> None:
    """A provider refuses the result of a tool call that was lost. An empty entry keeps its place."""
    calls = {block.get("id") for block in _assistant_blocks(entries)}
    for entry in entries:
        match entry:
            case {"message": {"role": "toolResult", "toolCallId": call}} if call not in calls:
                del entry["message"]
                entry |= {"type": "custom", "customType": "orderwire-lost"}


def _drop_signatures(entries: list[Entry]) -> None:
    """OpenAI refuses the id of a text or a call without the thinking that led to it. A call's follows "|"."""
    for block in _assistant_blocks(entries):
        block.pop("textSignature", None)
        if "id" in block:
            block["id"] = block["id"].partition("|")[0]
    for result in session_files.messages(entries, "toolResult"):
        result["toolCallId"] = result.get("toolCallId", "").partition("|")[0]


def _assistant_blocks(entries: list[Entry]) -> list[Entry]:
    contents = (message.get("content") for message in session_files.messages(entries, "assistant"))
    return [block for content in contents if isinstance(content, list) for block in content]


def _history(entries: list[Entry], forked: bool) -> History:
    inherited: str | None = None
    used: list[str] = []
    inheriting = forked
    for entry in entries:
        inheriting &= not _is_mark(entry)
        match entry:
            case {"message": {"role": "assistant", "provider": provider, "model": model} as message}:
                if inheriting:
                    inherited = f"{provider}/{model}"
                elif message.get("stopReason") not in ("error", "aborted"):
                    used.append(f"{provider}/{model}")
            # All that a session has before its first answer.
            case {"type": "model_change", "provider": provider, "modelId": model} if inheriting:
                inherited = inherited or f"{provider}/{model}"
    return History(inherited, tuple(used), blank=not entries)
