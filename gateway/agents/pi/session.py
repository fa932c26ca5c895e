"""The file of a chat's pi session (pi's docs/session-format.md)."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from gateway.agents import transcript
from gateway.agents.failures import not_forked
from gateway.agents.transcript import Entry

_LINKS = transcript.Links("id", "parentId")
# Another chat's turn numbers mean nothing here. Left as they are, they would be rolled back as drafts.
_MARK, _SPENT_MARK = "orderwire-turn", "orderwire-forked-turn"
# In the header. All that is added to such a file comes from the caller, the model or our own tools.
_MASKED = "orderwireMasked"


@dataclass(frozen=True)
class History:
    """Which models, as PROVIDER/ID, have had a session's text."""

    # The last one of the session that this is a fork of.
    inherited: str | None = None
    # Those that have answered in this chat, the latest last.
    used: tuple[str, ...] = ()
    # The session has no entry at all.
    blank: bool = True

    @property
    def has_provider(self) -> bool:
        return bool(self.inherited or self.used)


@dataclass(frozen=True)
class PiSession:
    project: Path
    folder: Path
    id: str
    fork_of: Path | None

    def file(self) -> Path | None:
        return next(self.folder.absolute().glob(f"*_{self.id}.jsonl"), None)

    def prepare(self) -> tuple[Path, History]:
        """Makes the file fit to open: there, whole and masked. It blocks. Raises SpokenError or OSError."""
        now = datetime.now(UTC)
        header = {"type": "session", "version": 3, "timestamp": now.isoformat(timespec="milliseconds")}
        own = {"id": self.id, "cwd": str(self.project.resolve()), _MASKED: True}
        entries: list[Entry] = []
        torn = masked = False
        if file := self.file():
            entries, torn = transcript.read(file, _LINKS)
        else:
            file = self.folder.absolute() / f"{now:%Y-%m-%dT%H-%M-%S-%f}Z_{self.id}.jsonl"
            entries = _fork(self.fork_of) if self.fork_of else []
        if entries and entries[0].get("type") == "session":
            header = entries.pop(0)
            masked = header.get("id") == self.id and _MASKED in header
        if torn or not masked:
            entries = _without_signatures(_without_stray_results(entries))
            transcript.write(file, [header | own, *entries], mask=bool(entries) and not masked)
        return file, _history(entries, forked=bool(self.fork_of))


def _fork(original: Path) -> list[Entry]:
    """pi's own `--fork` would add a line feed to an original that is in the middle of a write."""
    try:
        entries, _ = transcript.read(original, _LINKS)
    except OSError as error:
        raise not_forked(original, error) from error
    if not entries or entries[0].get("type") != "session":
        raise not_forked(original, "it is not a pi session")
    entries[0] |= {"parentSession": str(original)}
    entries[0].pop(_MASKED, None)
    return [entry | {"customType": _SPENT_MARK} if _is_mark(entry) else entry for entry in entries]


def _is_mark(entry: Entry) -> bool:
    return entry.get("customType") == _MARK


def _without_stray_results(entries: list[Entry]) -> list[Entry]:
    """A provider refuses the result of a tool call that was lost. An empty entry keeps its place."""
    calls = {block.get("id") for block in _assistant_blocks(entries)}
    for entry in entries:
        match entry:
            case {"message": {"role": "toolResult", "toolCallId": call}} if call not in calls:
                del entry["message"]
                entry |= {"type": "custom", "customType": "orderwire-lost"}
    return entries


def _without_signatures(entries: list[Entry]) -> list[Entry]:
    """OpenAI refuses the id of a text or a call without the thinking that led to it. A call's follows "|"."""
    for block in _assistant_blocks(entries):
        block.pop("textSignature", None)
        if "id" in block:
            block["id"] = block["id"].partition("|")[0]
    for result in transcript.messages(entries, "toolResult"):
        result["toolCallId"] = result.get("toolCallId", "").partition("|")[0]
    return entries


def _assistant_blocks(entries: list[Entry]) -> list[Entry]:
    contents = (message.get("content") for message in transcript.messages(entries, "assistant"))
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
