"""A program that asks one question over SIP, with baresip, and stays on the line until its input ends."""

import asyncio
import sys
from pathlib import Path

from tests.harness.caller import recording
from tests.harness.speech import greeting
from tests.page.desk import SIP_ADDRESS, SIP_PASSWORD, SIP_USER
from tests.sip.baresip import Baresip


async def ask(folder):
    async with Baresip(folder, f"<sip:{SIP_USER}@{SIP_ADDRESS}>;auth_pass={SIP_PASSWORD};regint=0") as phone:
        await phone.dial(f"sip:billing@{SIP_ADDRESS}")
        await phone.hears(greeting())
        phone.say(recording("last_commit"))
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(ask(Path(sys.argv[1])))
