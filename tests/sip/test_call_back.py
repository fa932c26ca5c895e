"""A call back from the real command, with SIPp as the owner's voicemail."""

import asyncio
import threading

import numpy as np

from signaling.media.codecs import CODECS, Decoder
from tests.harness.caller import recording
from tests.harness.gateway import Gateway
from tests.harness.scoring import plain
from tests.harness.speech import greeting, says
from tests.harness.waiting import until
from tests.push_to_talk import launcher
from tests.sip.phone import PIN, SOFTPHONE, dial, sip_port
from tests.sip.ports import drain, free_port, udp
from tests.sip.sipp import CONTACT, expect, response, sdp


async def test_voicemail_hears_nothing_of_the_work_and_a_crash_rings_no_second_time(
    home, model, whisper, voice, run_sipp
):
    hung_up, port = threading.Event(), free_port()
    model.script = lambda _: hung_up.wait(120) and "The refunds are finished."
    trunk = {"VOICE_SIP_TRUNK": f"sip:127.0.0.1:{port}", "VOICE_SIP_PIN": PIN, "VOICE_SIP_OWNER": "+15550100"}
    with udp() as tape, Gateway(home, launcher.COMMAND, **SOFTPHONE, **trunk) as gateway:
        chat = gateway.open_chat("billing")
        answer = response("200 OK", CONTACT, body=sdp(port=tape.getsockname()[1]), tagged=True)
        async with run_sipp([expect("INVITE"), answer, expect("ACK")], port=port, timeout_s=120):
            async with dial(sip_port(gateway), "billing") as phone:
                await phone.hears(greeting())
                await phone.say(recording("last_commit"))
                await until(lambda: model.prompts)
                await until(lambda: not gateway.turns(chat)[-1]["draft"])
                np.save(home / launcher.CLEAN_SPEECH, request := voice.say("Call me back when it's done."))
                await phone.hears("I'll call you when it's done.", await phone.say(request))
            hung_up.set()
        decode, recorded = Decoder(CODECS["pcmu"]), []
        while len(recorded) < 250:
            recorded.append(decode((await asyncio.get_running_loop().sock_recv(tape, 2048))[12:]))
        gateway.process.kill()
        gateway.process.wait()

    with udp(port=port) as owner, Gateway(home, **SOFTPHONE, **trunk) as gateway:
        voicemail = plain(whisper.transcribe(np.concatenate(recorded)))
        assert says(np.concatenate(recorded), "This is Orderwire. Please key in your pin.")
        assert not {"billing", "refunds"} & set(voicemail.split())
        # Longer than the gateway takes to notice a pending request.
        await asyncio.sleep(1.5)
        assert drain(owner) == []
        async with dial(sip_port(gateway), "billing") as phone:
            await phone.hears("The refunds are finished.")
