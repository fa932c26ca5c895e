"""`orderwire replay`: finds the files, plays each, and reports."""

import functools
import io
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.replay.expectations import Result, failures, tally
from gateway.replay.player import Player
from gateway.replay.report import html_report, junit_xml
from gateway.replay.scenario import CallSettings, Expect, Said, Scenario, load_scenario
from gateway.replay.sounds import samples_of
from gateway.replay.wording import seconds, timeline_lines, turn_lines
from signaling.media.pcm import silence


def replay(
    settings: Settings, paths: Sequence[Path], junit: Path | None, html: Path | None, timeline: bool
) -> bool:
    """True if every file passed."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A transcript can hold characters that the terminal lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    # The models load on first use, so that a wrong file is reported without that wait.
    player = functools.cache(lambda: Player(settings))
    results = []
    for file in _files(paths):
        result = _play(file, settings, player, timeline)
        # Only the HTML report needs the audio, which is large.
        if result.outcome and not html:
            result = replace(result, outcome=replace(result.outcome, microphone=silence(0), voice=silence(0)))
        results.append(result)
    print(tally(results))
    if junit:
        _write(junit, junit_xml(results))
    if html:
        _write(html, html_report(results))
    return not any(result.failures for result in results)


def _files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise StartError(f"{path} does not exist.")
        found = sorted(path.rglob("[!.]*.toml")) if path.is_dir() else [path]
        if not found:
            raise StartError(f"{path} holds no scenarios (.toml). To play audio files, name them.")
        files += found
    return list(dict.fromkeys(files))


def _play(file: Path, settings: Settings, player: Callable[[], Player], timeline: bool) -> Result:
    is_audio = file.suffix.lower() != ".toml"
    try:
        scenario = _audio_scenario(file, settings) if is_audio else load_scenario(file)
    except StartError as error:
        return _error(file, str(error))
    play, began_s = player().play, time.monotonic()
    try:
        outcome = play(scenario)
    except StartError as error:
        return _error(file, f"{file}: {error}")
    took_s = time.monotonic() - began_s
    result = Result(file, scenario.about, outcome, failures(scenario.expect, outcome), took_s)
    print(f"{result.verdict:6} {file} ({seconds(outcome.length_ms)} of call in {result.took_s:.1f} s)")
    lines = [f"! {failure}" for failure in result.failures]
    if result.failures or timeline or scenario.expect == Expect():
        lines += turn_lines(outcome, with_replies=not is_audio)
    if timeline:
        lines += timeline_lines(outcome)
    print("".join(f"       {line}\n" for line in lines), end="", flush=True)
    return result


def _audio_scenario(file: Path, settings: Settings) -> Scenario:
    own = CallSettings(patience=settings.voice_patience, name=settings.voice_name)
    return Scenario(caller=[Said(play=samples_of(file))], settings=own)


def _error(file: Path, reason: str) -> Result:
    print(f"error  {reason}", flush=True)
    return Result(file, failures=[reason])


def _write(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8", "replace")
    except OSError as error:
        raise StartError(f"{file} could not be written: {error.strerror}.") from None
