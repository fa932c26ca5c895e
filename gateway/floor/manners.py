from dataclasses import dataclass


@dataclass(frozen=True)
class TurnOptions:
    """How the user wants to be listened to."""

    # Multiplies every wait for the end of a turn.
    patience: float = 1
    # When set, only speech that calls the agent by this name is for it.
    name: str | None = None
