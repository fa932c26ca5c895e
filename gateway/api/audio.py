"""Spoken replies, by names that cannot be guessed. A player cannot send a token."""

import re
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Response

from gateway.push_to_talk.audio_cache import AudioCache
from gateway.push_to_talk.rendered_reply import RenderedReply

# RFC 9110, 14.2: a server may ignore any other kind of range, and send the whole.
_ONE_RANGE = re.compile(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))", re.ASCII | re.IGNORECASE)


class _Audio(Response):
    media_type = "audio/mpeg"


def urls(reading: RenderedReply) -> list[str]:
    return [f"/audio/{chunk.name}" for chunk in reading.chunks]


def router(shelf: AudioCache) -> APIRouter:
    routes = APIRouter()

    @routes.head("/audio/{name}", include_in_schema=False)
    @routes.get(
        "/audio/{name}",
        response_class=Response,
        responses={
            200: {"description": "The whole file.", "content": {_Audio.media_type: {}}},
            206: {"description": "The range that was asked for.", "content": {_Audio.media_type: {}}},
        },
    )
    async def get_audio(name: str, wanted: Annotated[str, Header(alias="Range")] = "") -> Response:
        """Waits for the synthesis."""
        chunk = await shelf.fetch(name)
        if not chunk or chunk.data is None:
            raise HTTPException(
                404, "There is no such audio. A turn's audio lasts until the chat's next turn."
            )
        size = len(chunk.data)
        headers = {"Accept-Ranges": "bytes", "X-Audio-Degraded": str(chunk.degraded).lower()}
        if (part := _part(wanted, size)) is None:
            return _Audio(chunk.data, headers=headers)
        if not part:
            raise HTTPException(
                416, "That range is past the audio's end.", {"Content-Range": f"bytes */{size}"}
            )
        headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{size}"
        return _Audio(chunk.data[part.start : part.stop], 206, headers)

    return routes


def _part(wanted: str, size: int) -> range | None:
    """None is the whole."""
    if not (found := _ONE_RANGE.fullmatch(wanted)):
        return None
    first, last, suffix = found.groups()
    if suffix:
        return range(max(0, size - int(suffix)), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)
