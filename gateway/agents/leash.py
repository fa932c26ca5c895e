"""Makes sure that an agent, and whatever it starts, ends with the gateway."""

import asyncio
import secrets
import sys
from pathlib import Path


class ProcessReaper:
    def __init__(self) -> None:
        self._name = f"ORDERWIRE_AGENT_{secrets.token_hex(16)}"
        # For the agent's environment, which all its descendants inherit.
        self.mark = {self._name: "1"}
        self._keeper: asyncio.subprocess.Process | None = None

    async def hold(self) -> None:
        self._keeper = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            env={},
            cwd="/",
            start_new_session=True,
        )
        assert self._keeper.stdin
        self._keeper.stdin.write(f"{self._name}=1".encode())

    def let_go(self) -> None:
        """The marked processes end soon after."""
        if self._keeper and self._keeper.stdin:
            self._keeper.stdin.close()

    async def end_all(self) -> None:
        self.let_go()
        if self._keeper:
            await self._keeper.wait()
