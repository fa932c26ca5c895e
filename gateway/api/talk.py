"""Routes for push-to-talk and typed turns, the audio of their replies, and the voices that read them."""

import contextlib
import re
from collections.abc import Iterator
from typing import IO, Annotated, Any, Self

from fastapi import APIRouter, Header, HTTPException, Path, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator
from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect

from gateway.api.chats import find_chat
from gateway.api.patchbay import Provider, TurnId, engine_of, provider_of, settings_changes
from gateway.api.shapes import Problem
from gateway.audio.files import TooLong
from gateway.chats.chats import Chats
from gateway.chats.settings import ChatSettings
from gateway.chats.turn import State, Turn
from gateway.language.en import push_to_talk as sentences
from gateway.language.errors import SpokenError
from gateway.push_to_talk.audio_cache import AudioCache
from gateway.push_to_talk.rendered_reply import Grouping, RenderedReply
from gateway.push_to_talk.service import PushToTalk, Stopping
from gateway.tts.engine import FASTEST, SLOWEST, VOICE_NAME, VoiceChoice
from gateway.tts.fallback import FallbackTts

_MAX_FIELDS = 64
_FORM_TYPES = ("multipart/form-data", "application/x-www-form-urlencoded")
_REFUSALS = {
    400: "The form is malformed, or a field is over 1 MiB",
    404: "There is no such chat",
    413: "The recording is too large or too long",
    422: "A field is missing or wrong",
    503: "The gateway is shutting down",
}

_MP3 = "audio/mpeg"
# RFC 9110, 14.2: a server may ignore any other kind of range, and send the whole.
_ONE_RANGE = re.compile(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))", re.ASCII | re.IGNORECASE)

_VOICE_DOWNLOAD_S = 20


class TalkForm(BaseModel):
    """The fields from `audio_response` on replace the chat's settings, for this turn only."""

    chat_id: str
    audio: UploadFile | None = Field(default=None, description="A recording. Its name and type are ignored.")
    text: str | None = Field(default=None, description="Typed words. They are used in place of `audio`.")
    turn_id: str = Field(default="", max_length=200, description="A turn that is sent twice runs once.")
    chunked_audio: bool = Field(default=False, description="A file for each group of sentences.")
    wait: bool = Field(
        default=True, description="False answers as soon as the turn is stored, with no audio."
    )

    audio_response: bool | None = None
    tts_provider: Provider | None = None
    speaking_rate: float | None = Field(
        default=None, gt=0, allow_inf_nan=False, description=f"Brought within {SLOWEST:g} to {FASTEST:g}."
    )
    model: str | None = None
    save_path: str | None = None
    auto_commit: bool | None = None
    auto_commit_branch: str | None = None
    auto_push: bool | None = None
    create_agents_md: bool | None = None
    create_claude_md: bool | None = None

    @classmethod
    def of(cls, form: FormData) -> Self:
        """Reads the form, in which a blank field counts as not sent. Raises ValidationError."""
        given = {name: value.strip() if isinstance(value, str) else value for name, value in form.items()}
        return cls.model_validate({name: value for name, value in given.items() if value != ""})

    @field_validator("tts_provider", mode="before")
    @classmethod
    def _in_any_case(cls, provider: object) -> object:
        return provider.lower() if isinstance(provider, str) else provider

    @field_validator("speaking_rate")
    @classmethod
    def _nearest_rate(cls, rate: float) -> float:
        """Clamps the rate. To refuse it would lose the caller's dictation over a slider's position."""
        return min(max(rate, SLOWEST), FASTEST)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text and not self.audio:
            raise ValueError("send a recording as the file `audio`, or words as `text`")
        return self

    @property
    def said(self) -> str | IO[bytes]:
        return self.audio.file if self.audio and not self.text else self.text or ""

    @property
    def overrides(self) -> dict[str, Any]:
        return settings_changes(self.model_dump(include=set(ChatSettings.model_fields), exclude_none=True))


# The route reads the form itself, since FastAPI would report a full disk as a malformed body.
_FORM_SCHEMA = {"schema": TalkForm.model_json_schema()}
_FORM = {"required": True, "content": dict.fromkeys(_FORM_TYPES, _FORM_SCHEMA)}


class TalkReply(BaseModel):
    id: TurnId | None = Field(description="The turn's. Null where it could not be stored.")
    transcript: str
    reply: str
    audio_url: str | None = Field(description="The first of `audio_urls`.")
    audio_urls: list[str]
    audio_degraded: bool = Field(description="A fallback voice speaks.")
    failed: bool
    spoken_notice: str | None = Field(
        default=None,
        exclude_if=lambda notice: not notice,
        description="On a failure, its cause in a sentence.",
    )


class TurnAudio(BaseModel):
    audio_urls: list[str]
    spans: list[tuple[int, int]] = Field(description="What each file says, in code points of the reply.")
    audio_degraded: bool


def talk_routes(chats: Chats, talk: PushToTalk) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.post(
        "/talk",
        openapi_extra={"requestBody": _FORM},
        responses={status: {"description": cause, "model": Problem} for status, cause in _REFUSALS.items()},
    )
    async def take_turn(request: Request) -> TalkReply:
        """Answers once the reply's text is complete. A turn that fails is still a 200."""
        settings = ChatSettings()
        with _as_http_errors():
            try:
                async with request.form(max_files=1, max_fields=_MAX_FIELDS) as fields:
                    form = TalkForm.of(fields)
                    chat = find_chat(chats, form.chat_id)
                    settings = chat.settings.changed(form.overrides)
                    turn = await talk.submit(chat, form.said, form.overrides, form.turn_id)
            except TooLong as error:
                raise HTTPException(413, error.sentence) from None
            except (OSError, SpokenError) as error:
                notice = SpokenError.of(error).sentence
                rendered = await talk.say(notice, settings.voice_choice) if settings.audio_response else None
                return _reply(Turn("", "", State.FAILED, reply=notice, notice=notice), rendered)
            if form.wait and settings.audio_response:
                grouping = Grouping.GROUPS if form.chunked_audio else Grouping.WHOLE
                return _reply(turn, await talk.read(chat, turn, settings.voice_choice, grouping))
            if form.wait:
                await talk.ended(chat, turn)
            return _reply(turn, None)

    @routes.post("/chats/{chat_id}/turns/{turn_id}/audio")
    async def read_aloud(chat_id: str, turn_id: Annotated[int, Path(ge=0, lt=2**62)]) -> TurnAudio:
        """A file for each sentence, in the chat's voice. It waits for a turn that has not ended."""
        chat = find_chat(chats, chat_id)
        found = [turn for turn in chats.store.turns(chat.id, 1, before=turn_id + 1) if turn.id == turn_id]
        if not found:
            raise HTTPException(404, "That chat has no such turn.")
        turn = chat.live(found[0])
        with _as_http_errors():
            rendered = await talk.read(chat, turn, chat.settings.voice_choice, Grouping.SENTENCES)
        # A span can reach past the reply, whose last blank lines are cut when it ends.
        spans = [(min(c.start, len(turn.reply)), min(c.end, len(turn.reply))) for c in rendered.chunks]
        return TurnAudio(audio_urls=_audio_urls(rendered), spans=spans, audio_degraded=rendered.degraded)

    return routes


@contextlib.contextmanager
def _as_http_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        faults = [{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors(include_input=False)]
        raise RequestValidationError(faults) from None
    except ClientDisconnect:
        raise HTTPException(400, "The upload was cut off.") from None
    except Stopping:
        detail = "Orderwire is shutting down. Once it is back, send the turn again with the same turn_id."
        raise HTTPException(503, detail) from None


def _reply(turn: Turn, rendered: RenderedReply | None) -> TalkReply:
    audio_urls = _audio_urls(rendered) if rendered else []
    return TalkReply(
        id=turn.id or None,
        transcript=turn.transcript,
        reply=turn.reply,
        audio_url=next(iter(audio_urls), None),
        audio_urls=audio_urls,
        audio_degraded=bool(rendered and rendered.degraded),
        failed=turn.state is State.FAILED,
        spoken_notice=turn.notice,
    )


def _audio_urls(rendered: RenderedReply) -> list[str]:
    return [f"/audio/{chunk.name}" for chunk in rendered.chunks]


def audio_routes(cache: AudioCache) -> APIRouter:
    """These need no token, which a player cannot send. The files' names cannot be guessed."""
    routes = APIRouter()

    @routes.head("/audio/{name}", include_in_schema=False)
    @routes.get(
        "/audio/{name}",
        response_class=Response,
        responses={
            200: {"description": "The whole file.", "content": {_MP3: {}}},
            206: {"description": "The range that was asked for.", "content": {_MP3: {}}},
        },
    )
    async def get_audio(name: str, wanted: Annotated[str, Header(alias="Range")] = "") -> Response:
        """Waits for the synthesis."""
        chunk = await cache.fetch(name)
        if not chunk or chunk.data is None:
            detail = "There is no such audio. A turn's audio lasts until the chat's next turn."
            raise HTTPException(404, detail)
        size = len(chunk.data)
        headers = {"Accept-Ranges": "bytes", "X-Audio-Degraded": str(chunk.degraded).lower()}
        if (part := _byte_range(wanted, size)) is None:
            return Response(chunk.data, 200, headers, _MP3)
        if not part:
            whole = {"Content-Range": f"bytes */{size}"}
            raise HTTPException(416, "That range is past the audio's end.", whole)
        headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{size}"
        return Response(chunk.data[part.start : part.stop], 206, headers, _MP3)

    return routes


def _byte_range(wanted: str, size: int) -> range | None:
    """The bytes that a Range header asks for, or None for the whole file."""
    if not (found := _ONE_RANGE.fullmatch(wanted)):
        return None
    first, last, suffix = found.groups()
    if suffix:
        return range(max(0, size - int(suffix)), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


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


def voice_routes(tts: FallbackTts, talk: PushToTalk) -> APIRouter:
    routes = APIRouter(prefix="/api/voices")

    @routes.get("")
    async def list_voices() -> VoiceList:
        listed = [ListedVoice(provider=provider_of(engine), name=name) for engine, name in await tts.names()]
        return VoiceList(voices=listed, google=any(voice.provider == "google" for voice in listed))

    @routes.post("/preview")
    async def preview_voice(wanted: PreviewRequest) -> Preview:
        """Waits for a local voice that has yet to be downloaded."""
        choice = VoiceChoice(engine_of(wanted.provider), wanted.name, wanted.rate)
        await tts.prepare(choice, _VOICE_DOWNLOAD_S)
        with _as_http_errors():
            rendered = await talk.say(sentences.VOICE_SAMPLE, choice)
        return Preview(audio_url=_audio_urls(rendered)[0], audio_degraded=rendered.degraded)

    return routes
