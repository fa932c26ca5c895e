"""Seeded property tests of the parts without I/O."""

import base64
import heapq
import itertools
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from signaling.sip import sdp
from signaling.sip.core import Core
from signaling.sip.flow import Flow
from signaling.sip.messages import new_request
from signaling.sip.negotiation import Negotiation
from tests.sip.phone import header

SEEDED = settings(derandomize=True, max_examples=150, deadline=None)
HERE, THERE = ("192.0.2.1", 5060), ("192.0.2.2", 5060)
NAMES = [
    "PCMU/8000",
    "pcma/8000",
    "G722/8000",
    "opus/48000/2",
    "G722/16000",
    "G729/8000",
    "telephone-event/8000",
]
USABLE = ("pcmu/8000", "pcma/8000", "g722/8000", "opus/48000/2")
KEY = base64.b64encode(bytes(range(30))).decode()

streams = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["audio", "audio", "video"]),
        "port": st.sampled_from([4000, 4000, 65535, 0]),
        "profile": st.sampled_from(["RTP/AVP", "RTP/SAVP", "UDP/TLS/RTP/SAVPF"]),
        "formats": st.dictionaries(st.integers(96, 127), st.sampled_from(NAMES), min_size=1, max_size=4),
        "direction": st.sampled_from(["sendrecv", "sendonly", "recvonly", "inactive"]),
        "key": st.sampled_from([KEY, f"{KEY}|2^31", KEY[:-4], f"{KEY}|1:4", ""]),
    }
)


def written(sections):
    lines = ["v=0", "o=- 1 1 IN IP4 192.0.2.2", "s=-", "c=IN IP4 192.0.2.2", "t=0 0"]
    for each in sections:
        lines += [f"m={each['kind']} {each['port']} {each['profile']} {' '.join(map(str, each['formats']))}"]
        lines += [f"a=rtpmap:{number} {name}" for number, name in each["formats"].items()]
        lines += [f"a={each['direction']}", f"a=crypto:7 AES_CM_128_HMAC_SHA1_80 inline:{each['key']}"]
    return "\r\n".join([*lines, ""]).encode()


def is_usable(stream, encrypted):
    keyed = stream["key"] in (KEY, f"{KEY}|2^31")
    profiles = ["RTP/AVP", "RTP/SAVP"] if keyed else [] if encrypted else ["RTP/AVP"]
    known = any(name.lower() in USABLE for name in stream["formats"].values())
    return stream["kind"] == "audio" and stream["port"] and stream["profile"] in profiles and known


@SEEDED
@given(st.lists(st.lists(streams, min_size=1, max_size=3), min_size=1, max_size=3))
def test_an_answer_mirrors_its_offer_and_a_refusal_changes_nothing(offers):
    negotiation, versions = Negotiation(HERE, secure=False), {}
    for offer in offers:
        before = negotiation.agreement
        usable = [index for index, each in enumerate(offer) if is_usable(each, before and before.their_key)]
        try:
            answer = negotiation.answer(written(offer))
        except ValueError:
            assert (usable, negotiation.agreement) == ([], before)
            continue
        sections, offered = sdp.parse(answer), offer[usable[0]]
        assert [(each.kind, each.profile) for each in sections] == [
            (each["kind"], each["profile"]) for each in offer
        ]
        assert [index for index, each in enumerate(sections) if each.port] == usable[:1]
        ours = sections[usable[0]]
        assert all(
            offered["formats"][number].lower().startswith(each.name)
            for number, each in ours.formats().items()
        )
        assert ("send" in ours.direction, "recv" in ours.direction) == (
            "recv" in offered["direction"],
            "send" in offered["direction"],
        )
        assert negotiation.agreement.held == ("recv" not in offered["direction"])
        assert KEY.encode() not in answer
        assert [each.tag for each in ours.cryptos()] == [7] * bool(negotiation.agreement.their_key)
        assert versions.setdefault(answer.split()[3], answer) == answer
        assert negotiation.answer(written(offer)) == answer


@SEEDED
@given(st.booleans(), st.lists(st.booleans(), min_size=1, max_size=4))
def test_two_of_us_agree_whoever_offers(secure, turns):
    sides = [Negotiation(address, secure) for address in (HERE, THERE)]
    for turn in turns:
        offering, answering = sides[turn], sides[not turn]
        offering.take_answer(answering.answer(offering.offer()))
        first, second = (side.agreement for side in sides)
        assert (first.address, second.address, first.codec, second.codec) == (THERE, HERE, "opus", "opus")
        assert (first.our_key, first.their_key) == (second.their_key, second.our_key)
        assert bool(first.our_key) == secure


class VirtualClock:
    def __init__(self):
        self.now, self.timers, self._order = 0, [], itertools.count()

    def time(self):
        return self.now

    def call_later(self, delay, callback):
        heapq.heappush(self.timers, timer := [self.now + delay, next(self._order), callback])
        return SimpleNamespace(cancel=lambda: timer.__setitem__(2, lambda: None))

    def advance(self, seconds):
        end = self.now + seconds
        while self.timers and self.timers[0][0] <= end:
            self.now, _, callback = heapq.heappop(self.timers)
            callback()
        self.now = end


OFFER = "v=0\r\nc=IN IP4 192.0.2.2\r\nm=audio 4000 RTP/AVP 0\r\n"
BODIES = st.sampled_from([OFFER, OFFER, "", f"{OFFER}a=sendonly\r\n", "v=0\r\n"])


class AnyPeer(RuleBasedStateMachine):
    """A peer that sends anything in any order, over a network that loses, repeats and damages."""

    def __init__(self):
        super().__init__()
        self.clock, self.sent, self.received, self.calls = VirtualClock(), [], [], []
        self.flow = Flow("udp", HERE, THERE, HERE, lambda data, _: self.received.append(data.decode()))
        self.core = Core(self, self.clock, lambda _, flow: flow)
        self.sequence, self.tag, self.damaged = 0, "", False
        self.send("INVITE", OFFER, "Supported: timer\r\nSession-Expires: 90;refresher=uas\r\n")

    def check(self, request, flow):
        pass

    def invited(self, invite, flow):
        told = []
        party = SimpleNamespace(
            **{
                name: lambda *_, name=name: told.append(name)
                for name in ("agreed", "began", "pressed", "ended")
            }
        )
        leg = self.core.answer(invite, flow, Negotiation(HERE, secure=False), party)
        self.calls.append((leg, told))
        self.tag = f";tag={leg.dialog.id[1]}"

    def send(self, method, body="", headers="", sequence=None):
        self.sequence += sequence is None
        text = (
            f"{method} sip:a@192.0.2.1 SIP/2.0\r\n"
            f"Via: SIP/2.0/UDP 192.0.2.2;branch=z9hG4bK{len(self.sent)}\r\n"
            f"From: <sip:b@192.0.2.2>;tag=b\r\nTo: <sip:a@192.0.2.1>{self.tag}\r\nCall-ID: c\r\n"
            f"CSeq: {sequence or self.sequence} {method}\r\nContact: <sip:b@192.0.2.2>\r\n"
            f"{headers}Content-Type: application/sdp\r\n\r\n{body}"
        )
        self.sent.append(text.encode())
        self.core.receive(self.sent[-1], self.flow)

    @rule(
        method=st.sampled_from(["INVITE", "UPDATE", "INFO", "OPTIONS", "BYE", "CANCEL", "REFER"]), body=BODIES
    )
    def asks(self, method, body):
        before = len(self.received)
        self.send(method, body)
        answers = [each for each in self.received[before:] if each.startswith("SIP")]
        assert self.damaged or [header(each, "CSeq") for each in answers] == [f"{self.sequence} {method}"]

    @rule(body=BODIES, back=st.integers(0, 1))
    def acknowledges(self, body, back):
        self.send("ACK", body, sequence=max(1, self.sequence - back))

    @rule(status=st.sampled_from([100, 200, 200, 481, 491, 500]), body=BODIES)
    def responds(self, status, body):
        for request in [each for each in self.received if not each.startswith(("SIP", "ACK"))][-1:]:
            head = re.sub(
                r"Content-Length.*\n", "", request.partition("\r\n")[2].partition("\r\n\r\n")[0] + "\r\n"
            )
            self.sent.append(f"SIP/2.0 {status} So\r\n{head}\r\n{body}".encode())
            self.core.receive(self.sent[-1], self.flow)

    @rule(index=st.integers(0, 99))
    def repeats(self, index):
        self.core.receive(self.sent[index % len(self.sent)], self.flow)

    @rule(
        at=st.integers(0, 300),
        cut=st.integers(0, 9),
        junk=st.binary(max_size=3) | st.sampled_from([b";self", b"<", b'"', b"\r\n"]),
    )
    def damages(self, at, cut, junk):
        self.damaged = True
        self.core.receive(self.sent[-1][:at] + junk + self.sent[-1][at + cut :], self.flow)

    @rule(seconds=st.sampled_from([0.6, 5, 33, 46]))
    def waits(self, seconds):
        self.clock.advance(seconds)

    @rule()
    def we_hang_up(self):
        self.calls[-1][0].hang_up()

    @invariant()
    def a_call_begins_once_with_media_and_never_after_its_end(self):
        for _, told in self.calls:
            assert re.fullmatch(
                r"(agreed )*(agreed began (agreed )*)?(ended )*", "".join(f"{each} " for each in told)
            )

    @invariant()
    def our_requests_count_up_and_end_with_one_bye(self):
        for leg, _ in self.calls:
            ours = (each for each in self.received if f"tag={leg.dialog.id[1]}" in header(each, "From"))
            numbered = [
                header(each, "CSeq").split()
                for each in dict.fromkeys(ours)
                if not each.startswith(("ACK", "SIP"))
            ]
            assert [int(number) for number, _ in numbered] == list(range(1, len(numbered) + 1))
            assert "BYE" not in [method for _, method in numbered[:-1]]

    def teardown(self):
        for leg, _ in self.calls:
            leg.hang_up()
        self.clock.advance(600)
        assert (self.core.legs, len(self.core.transactions), self.clock.timers) == ({}, 0, [])
        assert all(told[-1] == "ended" for _, told in self.calls)


TestAnyPeer = AnyPeer.TestCase
TestAnyPeer.settings = settings(SEEDED, max_examples=80, stateful_step_count=25)


def test_an_answer_is_repeated_on_the_schedule_of_rfc_3261():
    peer, times = AnyPeer(), [0]
    while not peer.received[-1].startswith("BYE"):
        peer.clock.advance(0.5)
        times += [peer.clock.now] * (len(peer.received) - len(times))
    assert times == [0, 0.5, 1.5, 3.5, 7.5, 11.5, 15.5, 19.5, 23.5, 27.5, 31.5, 32]


def test_an_address_that_would_swallow_our_tag_is_refused():
    peer = AnyPeer()
    invite = peer.sent[0].replace(b"Call-ID: c", b"Call-ID: d").replace(b"192.0.2.1>", b'192.0.2.1>;x="')
    peer.core.receive(invite, peer.flow)
    assert (peer.received[-1][:11], len(peer.core.legs)) == ("SIP/2.0 400", 1)


def test_a_refresh_that_gets_only_a_provisional_response_is_given_up():
    peer = AnyPeer()
    peer.acknowledges("", 0)
    peer.waits(46)
    assert peer.received[-1].startswith("INVITE")
    peer.responds(100, "")
    peer.teardown()


def test_a_cancel_that_crosses_the_answer_to_a_reinvite_is_accepted_and_changes_nothing():
    peer = AnyPeer()
    peer.acknowledges("", 0)
    peer.asks("INVITE", OFFER)
    peer.core.receive(peer.sent[-1].replace(b"INVITE", b"CANCEL"), peer.flow)
    assert (peer.received[-1][:11], header(peer.received[-1], "CSeq")) == ("SIP/2.0 200", "2 CANCEL")
    assert "ended" not in peer.calls[0][1]


@pytest.mark.parametrize(
    "uri",
    [
        "sip:*67#@pbx",
        "sip:a@my_pbx.lan",
        "sip:@192.0.2.2",
        "sip:192.0.2.2;lr;vsf=AA==;ftag=",
        "tel:+15550100",
    ],
)
def test_the_addresses_that_pbxs_write_are_taken_and_go_back_as_they_came(uri):
    peer = AnyPeer()
    invite = peer.sent[0].replace(b"Call-ID: c", b"Call-ID: d").replace(b"sip:b@192.0.2.2", uri.encode())
    peer.core.receive(invite, peer.flow)
    assert (peer.received[-1][:11], header(peer.received[-1], "From")) == ("SIP/2.0 200", f"<{uri}>;tag=b")


def dialled(trunk, contact, *statuses):
    """What we send after our INVITE has had these responses, each with the host that it goes to."""
    sent = []

    def flow_to(host):
        def write(data, _):
            sent.append((data.decode(), host))

        return Flow("udp", HERE, (host, 5060), HERE, write)

    core, flow = Core(None, VirtualClock(), lambda uri, _: flow_to(uri.host)), flow_to(trunk)
    invite = new_request("INVITE", "sip:b@b", "<sip:a@a>;tag=a", "<sip:b@b>", "c", 1)
    party = SimpleNamespace(agreed=lambda *_: None, began=lambda: None, ended=lambda: None)
    core.dial(invite, flow, Negotiation(HERE, secure=False), party, lambda _: None, None)
    echoed = "".join(f"{name}: {header(sent[0][0], name)}\r\n" for name in ("Via", "From", "Call-ID", "CSeq"))
    for status in statuses:
        head = f"SIP/2.0 {status} So\r\n{echoed}To: <sip:b@b>;tag={status}\r\nContact: <sip:b@{contact}>"
        core.receive(f"{head}\r\n\r\n{OFFER}".encode(), flow)
    return [(text.split()[0], host) for text, host in sent[1:]]


def test_a_phone_that_answers_after_its_proxy_has_refused_gets_a_bye():
    assert [method for method, _ in dialled(THERE[0], THERE[0], 408, 200)] == ["ACK", "ACK", "BYE"]


@pytest.mark.parametrize(
    ("trunk", "contact", "told"),
    [
        ("81.2.69.1", "81.2.69.2", "81.2.69.2"),
        ("81.2.69.1", "10.0.0.2", "81.2.69.1"),
        ("100.64.0.2", "81.2.69.2", "100.64.0.2"),
    ],
)
def test_our_ack_goes_past_a_balancer_that_steps_aside_but_not_past_a_nat(trunk, contact, told):
    assert dialled(trunk, contact, 200) == [("ACK", told)]
