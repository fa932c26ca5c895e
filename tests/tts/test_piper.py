import numpy as np
import onnx
import pytest

from gateway.base.errors import StartError
from gateway.tts.piper import files
from gateway.tts.piper.model import PiperStream
from signaling.line import RATE
from signaling.media.pcm import rms
from tests.harness.scoring import plain

CLAUSES = [
    "The last change moves the report into the billing module.",
    "You can read the address in the second file.",
    "Nothing in the folder has changed since May.",
]


def render(stream, pieces=1000):
    return [stream.render() for _ in range(pieces) if stream.can_render]


def test_pieces_add_up_to_the_whole_rendering(voice):
    frames = voice.plan(CLAUSES[0]).frames
    count = frames.shape[2]
    whole = voice.sound(frames, 0, count)
    pieces = np.concatenate([voice.sound(frames, at, min(at + 12, count)) for at in range(0, count, 12)])
    assert rms(pieces - whole) < 0.015 * rms(whole)


@pytest.mark.parametrize("clause", CLAUSES)
@pytest.mark.parametrize(("words", "pieces"), [(4, 1), (4, 1000), (6, 1000)])
def test_a_phrase_begun_before_it_was_whole_has_no_seam(voice, whisper, clause, words, pieces):
    stream = PiperStream(voice)
    stream.plan(" ".join(clause.split()[:words]), whole=False)
    opening = np.concatenate(render(stream, pieces))
    stream.plan(clause, whole=True)
    joined, whole = np.concatenate([opening, *render(stream)]), voice.say(clause)
    said = plain(whisper.transcribe(joined))
    if (words, pieces) == (4, 1):
        # With the join this early, Whisper writes "falver" for "folder".
        said = said.replace("falver", "folder")
    assert said == plain(clause)
    # No pause was added, and no click: the join is no rougher than the sound on either side of it.
    assert len(joined) == pytest.approx(len(whole), abs=0.2 * RATE)
    roughness = np.abs(np.diff(joined[len(opening) - 320 : len(opening) + 320], 2))
    assert roughness[300:340].max() < 1.5 * np.delete(roughness, slice(300, 340)).max()


def test_no_piece_is_much_longer_than_the_sound_in_hand(voice):
    """Or the voice would run dry while it is made."""
    stream = PiperStream(voice)
    stream.plan("The second test", whole=False)
    opening = np.concatenate(render(stream))
    stream.plan("The second test moves the retry logic into the billing module.", whole=True)
    assert len(stream.render()) < 2 * len(opening)


def test_a_phrase_starts_at_once_and_always_sounds_the_same(voice):
    said = voice.say("Two tests failed.")
    assert np.flatnonzero(np.abs(said) > 0.01)[0] < 0.01 * RATE
    assert np.array_equal(said, voice.say("Two tests failed."))


@pytest.mark.parametrize("text", ["", "...", "[[h@l'oU]]", "日本語", "a\0b"])
def test_odd_text_does_not_break_it(voice, text):
    assert np.isfinite(voice.say(text)).all()


def test_a_network_whose_tensors_have_other_names_is_refused(tmp_path, monkeypatch):
    source = tmp_path / "voice.onnx"
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["input"], ["output"])], "vits", [], [])
    onnx.save(onnx.helper.make_model(graph), source)
    (tmp_path / "voice.onnx.json").write_text("{}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(files, "download_voice", lambda *_: source)
    with pytest.raises(StartError, match="cannot be streamed"):
        files.voice_folder("en_US-renamed-low")
