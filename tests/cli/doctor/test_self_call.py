from gateway.base.settings import Settings
from gateway.cli.doctor.self_call import QUESTION, _judge


def test_an_answer_in_a_fallback_voice_fails_the_voice_check():
    turn = {"transcript": QUESTION, "failed": False, "audio_degraded": True, "stages_ms": {}}
    assert [finding.subject for finding in _judge(Settings(), turn, 0.1, 0.5) if not finding.ok] == ["Voice"]
