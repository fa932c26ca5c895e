"""Uses a release as a person would, and saves all that it stored as a folder of text files beside this one.

Run it once for each released version of the database, from a checkout of that release:

    PYTHONPATH=. python PATH/TO/record.py NAME
"""

import asyncio
import contextlib
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

from tests.harness.caller import dial, recording
from tests.harness.gateway import Gateway
from tests.harness.repos import make_repo
from tests.harness.scripted_model import Answer, ScriptedModel
from tests.harness.waiting import until

# Stands for the folder that everything was in.
HOME = "@HOME@"
LONG = "The last commit doubled the retry delay. " + "It also has a part that nobody waits to hear. " * 9


async def call(gateway, model, chat):
    """A question with a tool, and a reply that a hang-up cuts short."""
    model.answers(Answer("Let me look.", "git_branch"), "You are on the main branch.", LONG)
    async with dial(gateway.url, chat) as caller:
        await caller.hear(0)
        await caller.hear(await caller.say(recording("which_branch")), quiet_s=3)
        await caller.hear_start(await caller.say(recording("last_commit")) + 2)
        await asyncio.sleep(4)
        gateway.http.delete(caller.location)
        await until(lambda: gateway.turns(chat)[-1]["heard"])


async def type_and_resume(gateway, model, chat, project):
    from tests.agents.asking import in_a_terminal

    def say(text, to=chat, **more):
        fields = {"chat_id": to, "text": text, "audio_response": "false", **more}
        gateway.http.post("/api/talk", data=fields).raise_for_status()

    settings = {"speaking_rate": 1.25, "save_path": "notes", "auto_commit": True, "edit_mode": True}
    gateway.http.patch(f"/api/chats/{chat}/settings", json=settings).raise_for_status()
    model.answers(Answer("", "write_file", {"path": "plan.md", "content": "Ship on Friday.\n"}), "Saved.")
    say("Save a note: Grüße, ship on Friday.", turn_id="from-the-phone")
    model.answers(Answer("", "bash", {"command": "touch ready"}), "It is ready.")
    say("Make it ready.", wait="false")
    await until(lambda: gateway.turns(chat)[-1]["approvals"])
    approval = gateway.turns(chat)[-1]["approvals"][0]["id"]
    gateway.http.post(f"/api/chats/{chat}/approvals/{approval}", json={"decision": "approve"})
    await until(lambda: gateway.turns(chat)[-1]["state"] == "done")
    model.answers(Answer("Wrong key", status=401))
    say("This one fails.")
    model.answers("Noted.")
    for kind in ("pi", "claude"):
        in_a_terminal(kind, project, f"Remember the {kind} number.")
        (session,) = (s for s in gateway.http.get("/api/sessions").json()["sessions"] if s["agent"] == kind)
        say("Add one to it.", gateway.http.post(f"/api/sessions/{session['id']}/resume").json()["id"])
    code = gateway.http.post("/api/pairings").json()["code"]
    return gateway.http.post("/pair", json={"code": code}).json()["token"]


async def use(home, model):
    project = make_repo(home / "projects/billing")
    model.configure_pi(home / "pi")
    os.environ.update(PI_CODING_AGENT_DIR=str(home / "pi"), WHISPER_SECOND_MODEL="off", HOME=str(home))
    # The first release took only calls.
    if typed := Path("gateway/api/talk.py").exists():
        os.environ.update(model.claude_environment(home / "claude"))
    # Stored, as it is by default, and not given in the environment.
    gateway = Gateway(home)
    (home / "state").mkdir()
    (home / "state/token").write_text(f"{(phone := gateway.environment.pop('VOICE_AUTH_TOKEN'))}\n")
    with gateway:
        chat = gateway.open_chat("billing")
        await call(gateway, model, chat)
        if typed:
            phone = await type_and_resume(gateway, model, chat, project)
        chats = gateway.http.get("/api/chats").json()["chats"]
        return {
            "phone": phone,
            "chats": [{"chat": each, "turns": gateway.turns(each["id"])} for each in chats],
        }


def without_prompts(session):
    """The agents' own prompts are their makers' text, and tell of the machine that they ran on."""
    entries = [json.loads(line) for line in session.splitlines()]
    for entry in entries:
        if entry["type"] == "attachment":
            entry["attachment"] = {"type": "date", "date": entry["timestamp"][:10]}
            entry.pop("rendered", None)
        elif (message := entry.get("message", {})).get("sections"):
            message["sections"] = {name: text and "A prompt." for name, text in message["sections"].items()}
            for tool in message.get("toolsAdded", []):
                tool.update(description="A tool.", parameters={"type": "object", "properties": {}})
    kept = (entry for entry in entries if not entry["type"].startswith("api-request"))
    return "".join(json.dumps(entry, separators=(",", ":"), ensure_ascii=False) + "\n" for entry in kept)


def record(name):
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    with ScriptedModel() as model:
        (home := Path(tempfile.gettempdir()).resolve() / f"released{os.getpid()}").mkdir()
        files = {"shown.json": json.dumps(asyncio.run(use(home, model)), indent=1) + "\n"}
        with contextlib.closing(sqlite3.connect(home / "state/orderwire.db")) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            files["orderwire.sql"] = "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};\n"])
        for file in (home / "state/token", *home.glob("state/devices/*")):
            files[str(file.relative_to(home))] = file.read_text()
        for file in home.glob("state/sessions/*/*"):
            files[str(file.relative_to(home))] = without_prompts(file.read_text())
        for trace in home.glob("state/sessions/*/*.claude-session"):
            (file,) = home.glob(f"claude/projects/*/{trace.stem}.jsonl")
            files[f"claude/projects/billing/{file.name}"] = without_prompts(file.read_text())
    shutil.rmtree(home)
    for path, text in files.items():
        (file := Path(__file__).parent / name / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text.replace(str(home), HOME).replace(str(home).replace("/", "-"), "-home"))


if __name__ == "__main__":
    record(sys.argv[1])
