"""Sums up recent turns and calls."""

import contextlib
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from gateway.base.errors import StartError
from gateway.chats.store import CallRow, State, Store, Turn
from gateway.cli.doctor.finding import Finding, Verdict
from gateway.language.errors import SpokenError

# Above this share of a caller's audio, words go missing.
_HIGH_LOSS = 0.03


def check_history(database: Path) -> list[Finding]:
    if not database.is_file():
        return [Finding(Verdict.OK, "Recent turns", "None yet.")]
    try:
        with _copy_of(database) as store:
            turns, calls = store.recent_turns(), store.recent_calls()
    except (StartError, SpokenError, sqlite3.Error) as error:
        return [Finding(Verdict.FAIL, "Database", f"{database}: {error}")]
    return [*_turns(turns), *_calls(calls)]


@contextlib.contextmanager
def _copy_of(database: Path) -> Iterator[Store]:
    """Opening the real one as a store could migrate it under an older gateway that is still running."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / database.name
        with (
            contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as real,
            contextlib.closing(sqlite3.connect(copy)) as copied,
        ):
            real.backup(copied)
        try:
            store = Store(copy)
        except StartError as error:
            raise StartError(str(error).replace(str(copy), "It")) from error
        with contextlib.closing(store):
            yield store


def _turns(turns: Sequence[Turn]) -> Iterator[Finding]:
    if not turns:
        yield Finding(Verdict.OK, "Recent turns", "None yet.")
        return
    failures = Counter(turn.notice for turn in turns if turn.state is State.FAILED)
    fallbacks = sum(turn.audio_degraded for turn in turns)
    text = f"Of the last {len(turns)}, {failures.total()} failed and {fallbacks} fell back to another voice."
    for notice, count in failures.most_common(1):
        text += f' The usual failure, {count} of them: "{notice}"' if notice else ""
    yield Finding(Verdict.NOTE if failures or fallbacks else Verdict.OK, "Recent turns", text)
    if stages := dict.fromkeys(stage for turn in turns for stage in turn.stages_ms):
        times = (
            f"{stage} {median:.0f}/{slow:.0f}"
            for stage in stages
            for median, slow in [
                np.percentile([turn.stages_ms[stage] for turn in turns if stage in turn.stages_ms], [50, 90])
            ]
        )
        yield Finding(Verdict.OK, "Their stages", f"{', '.join(times)} (median/p90, ms).")


def _calls(calls: Sequence[CallRow]) -> Iterator[Finding]:
    if not (length_ms := sum(call.length_ms for call in calls)):
        return
    loss = sum(call.lost_ms for call in calls) / length_ms
    text = (
        f"In the last {len(calls)}, {length_ms / 60_000:.0f} min in all, {loss:.1%} of the caller's audio "
        f"was lost. Echoes rejected: {sum(call.echoes for call in calls)}."
    )
    if loss > _HIGH_LOSS:
        yield Finding(Verdict.NOTE, "Recent calls", f"{text} That much loss costs words: check the network.")
    else:
        yield Finding(Verdict.OK, "Recent calls", text)
