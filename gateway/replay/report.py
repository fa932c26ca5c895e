"""Results as one HTML file that needs nothing else, or as JUnit XML for CI."""

import base64
import io
import re
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import av
import numpy as np

from gateway.floor.actions import Action, ScoreTurnEnd, StateChanged
from gateway.replay.expectations import Result, tally
from gateway.replay.outcome import Outcome, heard_of
from gateway.replay.wording import details, seconds, timeline_lines, turn_title
from signaling.line import FRAME_MS, FRAME_SAMPLES, RATE, Pcm

_MS_PER_PX = 10
# The top of each lane of the chart.
_CALLER_Y, _VOICE_Y, _FLOOR_Y = 22, 122, 226
_LANE_PX, _LABEL_PX, _ROW_PX, _CHARACTER_PX = 96, 20, 17, 6.6
# XML 1.0 has no way to write these, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def html_report(results: Sequence[Result]) -> str:
    style, script = (Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".css", ".js"))
    ordered = sorted(results, key=lambda result: result.verdict == "passed")
    sections = "".join(_section(result, len(results) == 1 or bool(result.failures)) for result in ordered)
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Orderwire replay: {tally(results)}</title><style>{style}</style>"
        f"<h1>Orderwire replay <small>{tally(results)}</small></h1>"
        f"{sections}<script>{script}</script></html>\n"
    )


def _section(result: Result, unfolded: bool) -> str:
    faults = "".join(f"<li>{escape(failure)}</li>" for failure in result.failures)
    return (
        f'<details class="call {result.verdict}"{" open" * unfolded}><summary><b>{result.verdict}</b> '
        f"<code>{escape(str(result.file))}</code> <span>{escape(result.about)}</span></summary>"
        f'<ul class="faults">{faults}</ul>{_call(result.outcome) if result.outcome else ""}</details>'
    )


def _call(outcome: Outcome) -> str:
    figures = {
        "length": seconds(outcome.length_ms),
        "turns": len(outcome.turns),
        "requests": len(outcome.requests),
        "pauses": len(outcome.pauses_ms),
        "interruptions": len(outcome.interruptions_ms),
        "side effects": len(outcome.side_effects),
        "longest gap": seconds(max(end - start for start, end in outcome.gaps)) if outcome.gaps else "none",
    }
    listed = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures.items())
    events = "".join(
        f'<tr data-ms="{at_ms}"><td>{seconds(at_ms)}<td class="{_role(what)}">{type(what).__name__}'
        f"<td>{escape(details(what))}"
        for at_ms, what in outcome.timeline
    )
    lanes = "".join(
        f'<span style="top:{y + 2}px">{name}</span>'
        for name, y in (("Microphone", _CALLER_Y), ("Voice", _VOICE_Y), ("Floor", _FLOOR_Y))
    )
    return (
        f'<dl>{listed}</dl><div class="chart"><div class="lanes">{lanes}</div>'
        f'<div class="scroll">{_chart(outcome)}</div></div>'
        f'<p class="player"><audio controls '
        f'src="data:audio/mpeg;base64,{_mp3(outcome)}"></audio>'
        "Left ear: the microphone. Right ear: the voice. Click the chart or a row to play from there.</p>"
        f"<table><tr><th>Turn<th>The caller's words<th>The reply (struck out where unheard)"
        f"{''.join(_turns(outcome))}</table>"
        f"<details><summary>All that the floor was told and decided</summary>"
        f"<table>{events}</table></details>"
    )


def _turns(outcome: Outcome) -> Iterator[str]:
    for turn in outcome.all_turns:
        heard, asked = heard_of(turn), outcome.asked.get(turn.id)
        unheard = turn.reply.strip().removeprefix(heard.strip())
        yield (
            f'<tr data-ms="{asked.at_ms if asked else 0}"><td>{turn_title(outcome, turn)}'
            f"<td>{escape(turn.transcript)}<td>{escape(heard)}<del>{escape(unheard)}</del>"
        )


def _chart(outcome: Outcome) -> str:
    decisions, rows = _decisions(outcome)
    width, height = _x(outcome.length_ms) + 80, _FLOOR_Y + max(2, rows) * _ROW_PX + 10
    parts = [
        f'<path class="grid" d="M{_x(at_ms)} 16V{height}"/>'
        f'<text x="{_x(at_ms) + 3}" y="13">{at_ms // 1000} s</text>'
        for at_ms in range(0, outcome.length_ms + 1, 1000)
    ]
    for sound in outcome.sounds:
        label = sound.label.removeprefix("synthetic:")
        parts.append(_span("caller", _CALLER_Y, sound.start_ms, sound.end_ms, label))
    for stretch in outcome.stretches:
        label = " ".join(stretch.phrases) or "(resumed)"
        parts.append(_span("voice", _VOICE_Y, stretch.start_ms, stretch.end_ms, label))
    parts += (_wave("caller", _CALLER_Y, outcome.microphone), _wave("voice", _VOICE_Y, outcome.voice))
    return (
        f'<svg width="{width}" height="{height}" data-ms-per-px="{_MS_PER_PX}" role="img" '
        f'aria-label="Both directions of the call, and what the floor decided">{"".join(parts)}{decisions}'
        f'<path class="cursor" d="M0 0V{height}"/></svg>'
    )


def _span(who: str, y: int, start_ms: int, end_ms: int, label: str) -> str:
    """A nested svg clips the label to the span."""
    return (
        f'<svg class="span {who}" x="{_x(start_ms)}" y="{y}" '
        f'width="{_x(end_ms - start_ms)}" height="{_LANE_PX}">'
        f'<title>{escape(label)}</title><rect width="100%" height="100%" rx="4"/>'
        f'<text x="4" y="14">{escape(label)}</text></svg>'
    )


def _wave(who: str, y: int, samples: Pcm) -> str:
    half_px = (_LANE_PX - _LABEL_PX) // 2
    peaks = np.abs(samples).reshape(-1, FRAME_SAMPLES).max(axis=1, initial=0)
    # The root makes a faint echo visible beside speech.
    heights = np.maximum(0.5, np.round(np.sqrt(np.minimum(peaks, 1)) * half_px))
    bars = "".join(f"M{_x(frame * FRAME_MS) + 1} {-px:g}V{px:g}" for frame, px in enumerate(heights))
    return f'<path class="wave {who}" transform="translate(0 {y + _LABEL_PX + half_px})" d="{bars}"/>'


def _decisions(outcome: Outcome) -> tuple[str, int]:
    """Each label takes the first row with room for it. Also gives the number of rows."""
    marks, row_ends = [], list[float]()
    for at_ms, what in outcome.timeline:
        # These two come with nearly every other action, and would crowd the chart.
        if isinstance(what, Action) and not isinstance(what, ScoreTurnEnd | StateChanged):
            name, x = type(what).__name__, _x(at_ms)
            row = next((row for row, end in enumerate(row_ends) if end <= x), len(row_ends))
            row_ends[row : row + 1] = [x + len(name) * _CHARACTER_PX + 12]
            y = _FLOOR_Y + (row + 1) * _ROW_PX
            marks.append(
                f'<g class="decision {name}"><title>{seconds(at_ms)} {name} {escape(details(what))}</title>'
                f'<path d="M{x} {_FLOOR_Y - 6}V{y}"/><text x="{x + 4}" y="{y - 2}">{name}</text></g>'
            )
    # The latest first, so that its line passes behind the labels that it crosses.
    return "".join(reversed(marks)), len(row_ends)


def _role(what: object) -> str:
    return "action" if isinstance(what, Action) else "event"


def _x(at_ms: int) -> int:
    return at_ms // _MS_PER_PX


def _mp3(outcome: Outcome) -> str:
    """Every browser plays it, and at a constant rate seeking is exact."""
    # An encoder refuses a frame with no samples.
    both = np.pad(np.stack([outcome.microphone, outcome.voice]), ((0, 0), (0, 1)))
    frame = av.AudioFrame.from_ndarray(both, "fltp", "stereo")
    frame.sample_rate, encoded = RATE, io.BytesIO()
    with av.open(encoded, "w", "mp3") as file:
        stream = file.add_stream("mp3", RATE, layout="stereo", bit_rate=64_000)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return base64.b64encode(encoded.getvalue()).decode()


def junit_xml(results: Sequence[Result]) -> str:
    verdicts = [result.verdict for result in results]
    suites = Element("testsuites")
    suite = SubElement(
        suites,
        "testsuite",
        name="orderwire replay",
        tests=str(len(results)),
        failures=str(verdicts.count("failed")),
        errors=str(verdicts.count("error")),
        time=f"{sum(result.took_s for result in results):.3f}",
    )
    for result in results:
        file = result.file
        took = f"{result.took_s:.3f}"
        case = SubElement(suite, "testcase", classname=str(file.parent), name=file.name, time=took)
        if result.failures:
            fault = SubElement(case, "failure" if result.outcome else "error", message=result.failures[0])
            fault.text = "\n".join(result.failures)
        if result.outcome:
            SubElement(case, "system-out").text = "\n".join(timeline_lines(result.outcome))
    indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{_FORBIDDEN.sub("?", tostring(suites, "unicode"))}\n'
