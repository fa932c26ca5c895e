import pytest

from signaling.line import Outage
from signaling.media.reception import Reception


def after(silent_ms, reception=None):
    reception = reception or Reception()
    reception.arrived(1, 65_530)
    for _ in range(silent_ms // 20):
        reception.tick()
    return reception


@pytest.mark.parametrize(
    ("silent_ms", "source", "sequence", "signals"),
    [
        pytest.param(4000, 1, 194, [Outage(4000)], id="a tunnel"),
        pytest.param(1000, 1, 44, [], id="a short gap"),
        pytest.param(4000, 1, 65_531, [], id="suppressed silence"),
        pytest.param(4000, 1, 65_533, [], id="suppressed silence and a loss"),
        pytest.param(4000, 2, 194, [], id="a new source"),
        pytest.param(4000, 1, 65_500, [], id="a straggler"),
    ],
)
def test_only_a_long_hole_in_the_sequence_is_a_tunnel(silent_ms, source, sequence, signals):
    reception = after(silent_ms)
    reception.arrived(source, sequence)
    assert reception.signals() == signals
    assert reception.signals() == []


def test_a_call_that_ends_in_a_tunnel_reports_it_once():
    reception = after(3000)
    reception.end()
    reception.end()
    assert reception.signals() == [Outage(3000)]


def test_a_sender_known_to_suppress_silence_is_in_a_tunnel_only_when_it_times_out():
    reception = after(60_000, after(2000))
    reception.end()
    assert reception.signals() == []
    reception.timed_out(10)
    assert reception.signals() == [Outage(10_000)]


@pytest.mark.parametrize(("sequences", "signals"), [([1, 4, 5], [Outage(40)]), ([1, 4, 3, 2, 5], [])])
def test_lost_packets_are_reported_and_overtaken_ones_are_not(sequences, signals):
    reception = Reception()
    for sequence in sequences:
        reception.arrived(1, sequence)
    for _ in range(20):
        reception.tick()
    assert reception.signals() == signals
