class StandIn:
    """The part of the Agent protocol that no replayed call has a use for."""

    can_roll_back = True

    async def steer(self, text: str) -> bool:
        """A call steers only a running turn. One that follows a script takes the words, and goes on."""
        return True

    async def models(self) -> list[str]:
        return []

    def terminal_command(self) -> str:
        return ""

    async def close(self) -> None:
        pass
