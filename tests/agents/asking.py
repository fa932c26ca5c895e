import asyncio
import os
import shlex
import subprocess
from pathlib import Path

import psutil

from gateway.agents.agent import Request, Text
from gateway.agents.claude.install import claude_program
from gateway.agents.pi.install import pi_command
from gateway.agents.pi.setup import PiSetup
from gateway.agents.registry import AgentRegistry, backends

# The tests' one chat. Its id is also the name of its folder.
CHAT = "sessions"


def registry(folder, **setup):
    return AgentRegistry(backends(PiSetup(pi_command(), **setup)), folder)


async def ask(agent, turn, text, committed=None, events=None, **more):
    if committed is None:
        committed = asyncio.Event()
        committed.set()
    events = [] if events is None else events
    await agent.ask(Request(turn, text, committed, **{"after_turn": turn - 1, **more}), events.append)
    return "".join(event.delta for event in events if isinstance(event, Text))


class Approver:
    """Gives its decision once it has one."""

    def __init__(self, decision=None):
        self.proposals = []
        self.decision = decision

    async def __call__(self, proposal):
        self.proposals.append(proposal)
        while self.decision is None:
            await asyncio.sleep(0.01)
        return self.decision


def agent_process(kind):
    (process,) = [child for child in psutil.Process().children() if child.name() == kind]
    return process


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def in_a_terminal(kind, project, question, command=None, flags=""):
    """Asks the plain program one question, and gives the file of the newest session."""
    program = pi_command() if kind == "pi" else [str(claude_program())]
    quiet = {"PI_OFFLINE": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    subprocess.run(
        f"{command or shlex.join(program)} {flags} -p {shlex.quote(question)}",
        shell=True,
        cwd=project,
        env=os.environ | quiet,
        stdin=subprocess.DEVNULL,
        check=True,
        timeout=60,
    )
    home = Path(os.environ["PI_CODING_AGENT_DIR" if kind == "pi" else "CLAUDE_CONFIG_DIR"])
    return max(home.glob("*/*/*.jsonl"), key=lambda file: file.stat().st_mtime)


def stray_attempts():
    """This network's count of connections that led nowhere, and of datagrams, such as DNS queries."""
    rows = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counts = {
        names[0] + name: int(value)
        for names, values in zip(rows[::2], rows[1::2], strict=True)
        for name, value in zip(names[1:], values[1:], strict=True)
    }
    return counts["Ip:OutNoRoutes"] + counts["Tcp:AttemptFails"] + counts["Udp:OutDatagrams"]
