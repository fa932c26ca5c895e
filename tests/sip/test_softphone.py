"""baresip against the real command. Only the language model is scripted."""

import asyncio
import subprocess
import time

import pytest

from signaling.line import FRAME_MS
from tests.harness.caller import recording
from tests.harness.gateway import ORDERWIRE, Gateway
from tests.harness.repos import make_repo
from tests.harness.scoring import resembles
from tests.harness.scripted_model import ScriptedModel
from tests.harness.speech import greeting, until_said
from tests.harness.waiting import until
from tests.sip.baresip import CODECS, Baresip
from tests.sip.phone import PASSWORD, SOFTPHONE, USER, dial, sip_port
from tests.webrtc.conversation import ANSWER, QUESTION, answer_from_git_log

PROJECTS = dict(zip(CODECS, ("billing", "weather", "garden", "kitchen"), strict=True))


@pytest.fixture(scope="module")
def shared_model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(autouse=True)
def model(shared_model):
    shared_model.script = answer_from_git_log
    return shared_model


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, shared_model):
    home = tmp_path_factory.mktemp("home")
    for project in PROJECTS.values():
        make_repo(home / "projects" / project)
    settings = SOFTPHONE | {
        "VOICE_SIP_LISTEN": "udp:127.0.0.1:0,tcp:127.0.0.1:0,tls:127.0.0.1:0",
        "VOICE_SIP_OWNER": f"sip:{USER}@127.0.0.1",
        "VOICE_MAX_CALLS": "8",
        "VOICE_LOG_LEVEL": "debug",
    }
    shared_model.configure_pi(home / "pi")
    with Gateway(home, PI_CODING_AGENT_DIR=str(home / "pi"), **settings) as running:
        yield running
    assert PASSWORD not in running.log
    assert "Traceback" not in running.log


def account(gateway, transport, options):
    place = f"127.0.0.1:{sip_port(gateway, transport)};transport={transport}"
    return f"<sip:{USER}@{place}>;auth_pass={PASSWORD};{options}"


@pytest.mark.parametrize("transport", ["udp", "tcp", "tls"])
async def test_a_question_is_answered_in_every_codec(gateway, tmp_path, need, transport):
    need("baresip")
    options = "regint=0;mediaenc=srtp-mand" if transport == "tls" else "regint=0"

    async def call(codec, project):
        trusted, chat = gateway.home / "state/sip-cert.pem", gateway.open_chat(project)
        earlier = len(gateway.turns(chat))
        async with Baresip(tmp_path / codec, account(gateway, transport, options), codec, trusted) as phone:
            await phone.dial(
                f"sip:{project.title()}@127.0.0.1:{sip_port(gateway, transport)};transport={transport}"
            )
            await phone.hears(greeting(project))
            phone.say(recording("last_commit"))
            await phone.hears(ANSWER)
        assert f"Set audio decoder: {CODECS[codec][0]}" in phone.log
        assert ("SRTP is Enabled" in phone.log) == (transport == "tls")
        question = gateway.turns(chat)[earlier:][-1]["transcript"]
        assert resembles(QUESTION, question)

    async with asyncio.TaskGroup() as calls:
        for codec, project in PROJECTS.items():
            calls.create_task(call(codec, project))
    await until(lambda: not gateway.http.get("/api/sip").json()["dialogs"])


async def test_a_registered_softphone_is_rung_and_its_keys_work(gateway, tmp_path, need):
    need("baresip")
    async with Baresip(
        tmp_path / "phone", account(gateway, "tcp", "regint=600;answermode=auto"), "g722"
    ) as phone:
        await until(lambda: gateway.http.get("/api/sip").json()["softphone_registered"])
        ring = await asyncio.to_thread(
            subprocess.run, [ORDERWIRE, "ring"], env=gateway.environment, capture_output=True, text=True
        )
        assert ring.stdout.endswith("Connected.\n"), ring.stderr
        await phone.hears(greeting(gateway.http.get("/api/chats").json()["chats"][0]["name"]))
        phone.say(recording("last_commit"))
        await phone.hears(ANSWER)
        phone.command("sndcode", "#")
        await phone.hears(ANSWER)
    await until(lambda: not gateway.http.get("/api/sip").json()["softphone_registered"])


async def test_the_star_key_stops_a_reply(gateway, model):
    chat, sentence = (
        gateway.open_chat("kitchen"),
        "That takes a long time to explain, so please bear with me.",
    )
    # It takes over 30 s to say.
    model.answers(reply := " ".join([sentence] * 12))
    async with dial(sip_port(gateway), "kitchen") as phone:
        await phone.hears(greeting("kitchen"))
        await phone.say(recording("which_branch"))
        await until_said(sentence, phone.received)
        pressed_at = time.monotonic()
        phone.press("*")
        await phone.hears(sentence)
        assert len(phone.speech_between(pressed_at)) * FRAME_MS < 10_000
        await until(lambda: gateway.turns(chat)[-1]["heard"] is not None)
        assert len(gateway.turns(chat)[-1]["heard"]) < len(reply) / 2
        assert not phone.hung_up
