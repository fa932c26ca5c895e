"""Which voice speaks, and how fast."""

import re
from dataclasses import dataclass
from typing import Literal

Provider = Literal["say", "google"]

PIPER_NAME = r"[a-z]+_[A-Z]+-[A-Za-z0-9_]+-[a-z_]+"
GOOGLE_NAME = r"[a-z]{2,3}-[A-Za-z0-9]{2,3}(-[A-Za-z0-9]+)+"
VOICE_NAME = rf"^({PIPER_NAME}|{GOOGLE_NAME})$"
# Google's range, which the local voices keep to as well.
SLOWEST, FASTEST = 0.25, 2.0


@dataclass(frozen=True)
class VoiceChoice:
    # "say" is the local voice.
    provider: Provider = "say"
    # None, or a name of the other provider's, is the provider's default voice.
    name: str | None = None
    rate: float = 1

    @property
    def piper_name(self) -> str | None:
        return self._named(PIPER_NAME) if self.provider == "say" else None

    @property
    def google_name(self) -> str | None:
        return self._named(GOOGLE_NAME)

    def _named(self, form: str) -> str | None:
        return self.name if self.name and re.fullmatch(form, self.name) else None
