"""The callers and the lines for the floor's benchmarks. All of it is seeded."""

import functools
import itertools
from dataclasses import replace

import numpy as np

from benchmarks.clips import Clip, manifest, recorded, recorded_questions, synthetic
from gateway.replay.acoustics import Acoustics
from gateway.replay.scenario import Echo, Noise
from gateway.replay.sounds import samples_of
from signaling.line import FRAME_SAMPLES, RATE, Pcm
from signaling.media.pcm import rms, silence

# -26 dB from full scale, the usual level of speech on a telephone line. The gateway's voice is at -22.
_CALLER_RMS = 0.05
# A third of the 21 recorded speakers. The floor's rules are not tuned on them.
HELD_OUT = {"hv_17", "hv_29", "hv_58", "libri_533", "libri_1998", "libri_2414", "libri_3080"}
LONG_REPLY = (
    "The scheduler keeps its jobs in a table, sorted by the time when they are due. A worker takes the "
    "first one, marks it as running, and writes the result back when it ends. Failed jobs wait a minute "
    "before their next attempt. After five attempts they move to a separate list, which nobody reads. "
    "The tests cover the first two steps only, and the last change to that file was in the spring."
)
_FIRST_HALVES = [
    *(
        "Look at the parser.",
        "What changed yesterday?",
        "Save a note about the outage.",
        "Read me the tests.",
    ),
    *("Who wrote this function?", "Find the retry loop.", "Is the build passing?", "Explain the cache."),
]
_SECOND_HALVES = [
    *("The one in billing.", "On the release branch.", "And keep it short.", "I mean in the old service."),
    "Only the part about customers.",
]


def never_tuned_on(clip: Clip) -> bool:
    """A held-out speaker, or a request about code in a synthetic voice."""
    return clip.speaker in HELD_OUT or clip.speaker.startswith("en_")


def at_line_level(clip: Clip) -> Clip:
    """Cut to its speech, so that its ends are where the benchmark says they are."""
    start_s, end_s = clip.speech_s()
    audio = clip.audio[round(max(0, start_s - 0.04) * RATE) : round((end_s + 0.04) * RATE)]
    return replace(clip, audio=audio * np.float32(_CALLER_RMS / rms(audio)))


def questions() -> list[Clip]:
    return [at_line_level(clip) for clip in recorded_questions()]


def sentences() -> list[Clip]:
    """Three words or more, in under five seconds."""
    clips = map(at_line_level, recorded("hv_", "libri_", "ha_"))
    return [clip for clip in clips if len(clip.text.split()) >= 3 and len(clip.audio) < 5 * RATE]


def statements() -> list[Clip]:
    return [clip for clip in sentences() if clip.text.startswith(("hi ", "my ", "i ", "no ", "the ", "his "))]


def listener_sounds() -> list[Clip]:
    """The recordings hold few "okay"s and no cough, so synthetic ones make up the rest."""
    okays = [
        clip for clip in recorded("hv_", folder="turns/short") if clip.text in ("okay", "yes", "alright")
    ]
    words = ["Okay.", "Okay.", "Uh-huh.", "Yeah.", "Right.", "Right.", "I see.", "Got it."]
    coughs = [
        Clip("", samples_of("synthetic:cough") * np.float32(gain), "cough") for gain in (0.3, 0.6, 1, 2)
    ]
    return [*map(at_line_level, okays + synthetic(words)), *coughs]


def echoes(count: int) -> list[Echo]:
    random, rooms = np.random.default_rng(0), manifest("rooms")
    return [
        Echo(
            gain=random.uniform(0.1, 0.7),
            delay_ms=random.uniform(20, 1000),
            room=rooms[index % len(rooms)]["audio"],
            # The voice peaks at about 0.5.
            clip=0.15 if index % 5 == 0 else 1,
        )
        for index in range(count)
    ]


def real_pauses() -> list[Clip]:
    return [at_line_level(clip) for clip in recorded("hv_", folder="turns/pauses")]


def spliced_pauses(count: int) -> list[Clip]:
    """A silence goes in at the quietest moment of a sentence's middle. Its length is a real pause's."""
    lengths_s = [end - start for entry in manifest("turns/pauses") for start, end in entry["pauses"]]
    clips = (clip for clip in sentences() if len(clip.text.split()) >= 4)
    cases = zip(range(count), itertools.cycle(clips), itertools.cycle(lengths_s))
    return [replace(clip, audio=_with_pause(clip.audio, length_s)) for _, clip, length_s in cases]


def _with_pause(audio: Pcm, length_s: float) -> Pcm:
    step, first = RATE // 50, len(audio) // 4
    levels = [rms(audio[at : at + 2 * step]) for at in range(first, 3 * first, step)]
    cut = first + step * (int(np.argmin(levels)) + 1)
    return np.concatenate([audio[:cut], silence(round(length_s * RATE)), audio[cut:]])


def requests_that_go_on() -> list[tuple[Clip, float, Clip]]:
    """40 of them: a complete question or command, a pause, and more in the same voice."""
    pairs = list(itertools.product(_FIRST_HALVES, _SECOND_HALVES))
    firsts, seconds = (map(at_line_level, synthetic(list(half))) for half in zip(*pairs, strict=True))
    pauses_s = np.random.default_rng(0).permutation(np.linspace(0.3, 1.5, len(pairs)))
    return list(zip(firsts, pauses_s.tolist(), seconds, strict=True))


@functools.cache
def engine() -> Noise:
    """5 dB under a caller at line level."""
    (entry,) = (entry for entry in manifest("noise") if entry["file"] == "car_engine.flac")
    return Noise(play=entry["audio"], level_dbfs=20 * np.log10(_CALLER_RMS) - 5)


def with_engine(clip: Clip) -> Pcm:
    """As a file would hold it, with half a second of the noise at each end."""
    audio, car = np.pad(clip.audio, RATE // 2), Acoustics(noise=engine())
    noise = np.concatenate([car.hear(silence(FRAME_SAMPLES)) for _ in range(0, len(audio), FRAME_SAMPLES)])
    return audio + noise[: len(audio)]


def noises(voices: bool) -> list[Pcm]:
    """With `voices`, the two recordings that hold them: a restaurant and a song."""
    vocal = ("babble_restaurant.flac", "music_song.flac")
    return [entry["audio"] for entry in manifest("noise") if (entry["file"] in vocal) == voices]
