"""Checks SIP's ports, and the running gateway's registration."""

from collections.abc import Iterator

from gateway.base.errors import StartError
from gateway.base.settings import SipSettings
from gateway.cli.client import Client
from gateway.cli.doctor.finding import Finding, Verdict
from gateway.sip.service import SipStatus
from signaling.sip.listeners import bind


def check_sip(settings: SipSettings, client: Client) -> Iterator[Finding]:
    try:
        status = SipStatus.model_validate(client.request("GET", "/api/sip"))
    except StartError:
        yield from _without_a_gateway(settings)
        return
    if status.listening:
        softphone = " A softphone is registered." if status.softphone_registered else ""
        yield Finding(Verdict.OK, "SIP", f"Listening on {', '.join(status.listening)}.{softphone}")
    elif settings.voice_sip_listen:
        yield Finding(Verdict.FAIL, "SIP", "The gateway was started without VOICE_SIP_LISTEN. Restart it.")
    else:
        yield Finding(Verdict.OK, "SIP", "It is off.")
    if status.trunk_problem or status.registered is False:
        problem = status.trunk_problem or "The trunk has not answered yet."
        advice = "Check VOICE_SIP_TRUNK and VOICE_SIP_TRUNK_PASSWORD."
        yield Finding(Verdict.FAIL, "SIP trunk", f"Not registered: {problem.rstrip('.')}. {advice}")
    elif status.registered:
        yield Finding(Verdict.OK, "SIP trunk", "Registered.")


def _without_a_gateway(settings: SipSettings) -> Iterator[Finding]:
    if not settings.voice_sip_listen:
        yield Finding(Verdict.OK, "SIP", "It is off.")
        return
    try:
        for _, listener in bind(settings.voice_sip_listen):
            listener.close()
    except OSError as error:
        yield Finding(Verdict.FAIL, "SIP", f"Cannot listen on {error}. Check VOICE_SIP_LISTEN.")
    else:
        yield Finding(Verdict.OK, "SIP", "Its ports are free.")
    if settings.voice_sip_trunk:
        yield Finding(Verdict.NOTE, "SIP trunk", "Start the gateway, then run this again to see it register.")
