"""Kamailio as registrar and proxy."""

import asyncio
import contextlib

import numpy as np
from faster_whisper import decode_audio

from signaling.sip.keys import is_key_tone
from tests.harness.caller import recording
from tests.harness.gateway import ORDERWIRE, Gateway
from tests.harness.repos import make_repo
from tests.harness.scoring import plain
from tests.harness.speech import greeting
from tests.harness.waiting import until
from tests.sip.baresip import Baresip
from tests.sip.desk import HUM_HZ, Desk, key_tone, pitch, tone
from tests.sip.kamailio import kamailio
from tests.sip.phone import PIN
from tests.sip.ports import free_port
from tests.webrtc.conversation import ANSWER, answer_from_git_log

CALLER = "<sip:+15550100@127.0.0.1>;regint=0"


async def test_two_gateways_are_reached_by_their_projects_and_stop_apart(tmp_path, model, whisper, need):
    need("kamailio"), need("baresip")
    model.script, port, prompts = answer_from_git_log, free_port(), {}

    def gateway(account, projects, *options):
        for project in projects:
            make_repo(tmp_path / account / "projects" / project)
        trunk = {
            "VOICE_SIP_TRUNK": f"sip:{account}@127.0.0.1:{port}",
            "VOICE_SIP_TRUNK_PASSWORD": f"{account}-secret",
        }
        sip = {"VOICE_SIP_LISTEN": "udp:127.0.0.1:0", "VOICE_SIP_PIN": PIN, "VOICE_LOG_LEVEL": "debug"}
        return Gateway(tmp_path / account, [ORDERWIRE, "serve", *options], **trunk, **sip)

    async def get_through(phone, project):
        await phone.dial(f"sip:{project}@127.0.0.1:{port}")
        prompts[project] = await phone.hears("This is Orderwire. Please key in your pin.")
        phone.say(np.concatenate([key_tone(key, 1600) for key in PIN]))
        phone.command("sndcode", PIN)
        await phone.hears(greeting(project))

    laptop = gateway("laptop", ["billing", "garden"])
    server = gateway("server", ["weather", "kitchen"], "--record", str(tmp_path / "recorded"))
    async with contextlib.AsyncExitStack() as running:
        await running.enter_async_context(kamailio(tmp_path, port))
        await asyncio.gather(*(asyncio.to_thread(running.enter_context, each) for each in (laptop, server)))
        await until(lambda: all("Registered with" in each.log for each in (laptop, server)))
        phones = [await running.enter_async_context(Baresip(tmp_path / name, CALLER)) for name in "ab"]
        await asyncio.gather(*map(get_through, phones, ("garden", "weather")))

        laptop.process.terminate()
        await phones[0].hears("Orderwire is shutting down.")
        await until(lambda: phones[0].saw("CALL_CLOSED") and laptop.process.poll() is not None)
        phones[0].command("dial", f"sip:billing@127.0.0.1:{port}")
        # It has unregistered, or the call would wait for a timeout.
        await until(lambda: "480 Temporarily Unavailable" in str(phones[0].events), 10)

        phones[1].say(recording("last_commit"))
        await phones[1].hears(ANSWER)
        turns = server.turns(server.open_chat("weather"))

    assert not any(project in plain(whisper.transcribe(audio)) for project, audio in prompts.items())
    assert len(turns) == 1
    audio = [
        decode_audio(str(file))
        for file in (tmp_path / "recorded").rglob("*")
        if file.suffix in (".flac", ".wav")
    ]
    assert audio
    assert not any(
        is_key_tone(each[at : at + 320]) for each in audio for at in range(0, len(each) - 320, 160)
    )
    for secret in (PIN, "-secret", "Traceback"):
        assert secret not in laptop.log + server.log


async def test_a_trunk_over_tls_restarts_and_then_carries_a_call_to_the_owner(tmp_path, need):
    need("kamailio"), need("baresip")
    port = free_port()
    phone = Baresip(tmp_path / "phone", f"{CALLER};answermode=auto;mediaenc=srtp-mand")
    trunk = {"trunk": f"sip:laptop@127.0.0.1:{port + 1};transport=tls", "trunk_password": "laptop-secret"}
    async with contextlib.AsyncExitStack() as running:
        async with kamailio(tmp_path, port):
            desk = Desk(tmp_path, pin=PIN, owner="+15550100", tls_ca=tmp_path / "cert.pem", **trunk)
            await running.enter_async_context(desk)
            await until(lambda: desk.status.registered)
        await until(lambda: not desk.status.registered)
        async with kamailio(tmp_path, port, phone.port), phone:
            await until(lambda: desk.status.registered)
            await desk.sip.ring(desk.chat)
            await phone.hear(quiet_s=0.2)
            assert desk.calls == []
            phone.command("sndcode", PIN)
            call = await desk.call()
            phone.say(tone(500, 16_000))
            await call.hears(500)
            call.end()
            assert pitch((await phone.hear())[-1920:-1600]) == HUM_HZ
            assert "SRTP is Enabled" in phone.log
            await desk.is_clear()
