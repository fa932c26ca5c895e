"""The voices to choose from, and a sample of each."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from gateway.api.audio import urls
from gateway.api.talk import refusals
from gateway.push_to_talk.service import PushToTalk
from gateway.tts.choice import FASTEST, SLOWEST, VOICE_NAME, Provider, VoiceChoice
from gateway.tts.fallback import FallbackTts

_SAMPLE = "This is how I will read your replies."
_DOWNLOAD_S = 20


class ListedVoice(BaseModel):
    provider: Provider
    name: str


class VoiceList(BaseModel):
    voices: list[ListedVoice] = Field(description="Each provider's default voice comes before its others.")
    google: bool = Field(description="Whether Google's voices are set up.")


class PreviewRequest(BaseModel):
    provider: Provider = "say"
    name: str | None = Field(default=None, pattern=VOICE_NAME, max_length=200)
    rate: float = Field(default=1, ge=SLOWEST, le=FASTEST)


class Preview(BaseModel):
    audio_url: str
    audio_degraded: bool


def router(voices: FallbackTts, talk: PushToTalk) -> APIRouter:
    routes = APIRouter(prefix="/api/voices")

    @routes.get("")
    async def list_voices() -> VoiceList:
        listed = [ListedVoice(provider=provider, name=name) for provider, name in await voices.names()]
        return VoiceList(voices=listed, google=bool(voices.google))

    @routes.post("/preview")
    async def preview_voice(wanted: PreviewRequest) -> Preview:
        """Waits for a local voice that has yet to be downloaded."""
        choice = VoiceChoice(wanted.provider, wanted.name, wanted.rate)
        await voices.piper.get(choice.piper_name, _DOWNLOAD_S)
        with refusals():
            reading = await talk.say(_SAMPLE, choice)
        return Preview(audio_url=urls(reading)[0], audio_degraded=reading.degraded)

    return routes
