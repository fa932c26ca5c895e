"""Push-to-talk and typed turns."""

import contextlib
from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import ClientDisconnect

from gateway.api.audio import urls
from gateway.api.chats import find_chat
from gateway.api.shapes import Problem, TurnId
from gateway.api.talk_form import TalkForm
from gateway.audio.files import TooLong
from gateway.chats.chats import Chats
from gateway.chats.settings import ChatSettings
from gateway.chats.store import State, Turn
from gateway.language.errors import SpokenError
from gateway.push_to_talk.rendered_reply import Grouping, RenderedReply
from gateway.push_to_talk.service import PushToTalk, Stopping

_MOST_FIELDS = 64
_FORM_TYPES = ("multipart/form-data", "application/x-www-form-urlencoded")
# The route reads the form itself, since FastAPI would report a full disk as a malformed body.
_FORM = {
    "required": True,
    "content": {kind: {"schema": TalkForm.model_json_schema()} for kind in _FORM_TYPES},
}
_REFUSALS = {
    400: "The form is malformed, or a field is over 1 MiB",
    404: "There is no such chat",
    413: "The recording is too large or too long",
    422: "A field is missing or wrong",
    503: "The gateway is shutting down",
}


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


def router(chats: Chats, talk: PushToTalk) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.post(
        "/talk",
        openapi_extra={"requestBody": _FORM},
        responses={status: {"description": cause, "model": Problem} for status, cause in _REFUSALS.items()},
    )
    async def take_turn(request: Request) -> TalkReply:
        """Answers once the reply's text is complete. A turn that fails is still a 200."""
        settings = ChatSettings()
        with refusals():
            try:
                async with request.form(max_files=1, max_fields=_MOST_FIELDS) as fields:
                    form = TalkForm.of(fields)
                    chat = find_chat(chats, form.chat_id)
                    settings = chat.settings.changed(form.overrides)
                    turn = await talk.submit(chat, form.said, form.overrides, form.turn_id)
            except TooLong as error:
                raise HTTPException(413, error.sentence) from None
            except (OSError, SpokenError) as error:
                notice = SpokenError.of(error).sentence
                reading = await talk.say(notice, settings.voice_choice) if settings.audio_response else None
                return _reply(Turn("", "", State.FAILED, reply=notice, notice=notice), reading)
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
        with refusals():
            reading = await talk.read(chat, turn, chat.settings.voice_choice, Grouping.SENTENCES)
        # The reply's last blank lines are cut when it ends.
        spans = [(min(c.start, len(turn.reply)), min(c.end, len(turn.reply))) for c in reading.chunks]
        return TurnAudio(audio_urls=urls(reading), spans=spans, audio_degraded=reading.degraded)

    return routes


@contextlib.contextmanager
def refusals() -> Iterator[None]:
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


def _reply(turn: Turn, reading: RenderedReply | None) -> TalkReply:
    audio_urls = urls(reading) if reading else []
    return TalkReply(
        id=turn.id or None,
        transcript=turn.transcript,
        reply=turn.reply,
        audio_url=next(iter(audio_urls), None),
        audio_urls=audio_urls,
        audio_degraded=bool(reading and reading.degraded),
        failed=turn.state is State.FAILED,
        spoken_notice=turn.notice,
    )
