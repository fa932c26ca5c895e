"""Pipecat's usual cascade with its default settings, behind the same call route as Orderwire's.

Usage: bot.py PORT MODEL_URL WHISPER_FOLDER VOICE_FILE default|quick

With "quick", a turn ends after a short silence, the other way that Pipecat's docs give. Its default
turn model can hold a turn open for seconds. The detector's stop time is already the one that they advise.
"""

import asyncio
import sys
from pathlib import Path

import aioice.ice
import uvicorn
from fastapi import FastAPI, Request, Response
from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import TTSSpeakFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.piper.tts import PiperTTSService
from pipecat.services.whisper.stt import WhisperSTTService
from pipecat.transports.base_transport import TransportParams
from pipecat.transports.smallwebrtc.connection import SmallWebRTCConnection
from pipecat.transports.smallwebrtc.transport import SmallWebRTCTransport
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

PORT, MODEL_URL, WHISPER_FOLDER, VOICE_FILE, TURNS = sys.argv[1:]
app = FastAPI()
running: set[asyncio.Task[None]] = set()

# The call stays on loopback.
aioice.ice.get_host_addresses = lambda **_: ["127.0.0.1"]
logger.remove()
logger.add(sys.stderr, level="ERROR")


def build(connection: SmallWebRTCConnection) -> PipelineWorker:
    transport = SmallWebRTCTransport(
        connection, TransportParams(audio_in_enabled=True, audio_out_enabled=True)
    )
    voice = Path(VOICE_FILE)
    strategies = UserTurnStrategies(stop=[SpeechTimeoutUserTurnStopStrategy()]) if TURNS == "quick" else None
    user, assistant = LLMContextAggregatorPair(
        LLMContext(),
        user_params=LLMUserAggregatorParams(
            vad_analyzer=SileroVADAnalyzer(), user_turn_strategies=strategies
        ),
    )
    stages = [
        transport.input(),
        WhisperSTTService(compute_type="int8", settings=WhisperSTTService.Settings(model=WHISPER_FOLDER)),
        user,
        OpenAILLMService(base_url=MODEL_URL, api_key="none", settings=OpenAILLMService.Settings(model="m1")),
        PiperTTSService(download_dir=voice.parent, settings=PiperTTSService.Settings(voice=voice.stem)),
        transport.output(),
        assistant,
    ]
    worker = PipelineWorker(Pipeline(stages))

    @transport.event_handler("on_client_connected")
    async def greet(*_: object) -> None:
        await worker.queue_frame(TTSSpeakFrame("Pipecat here, on billing."))

    @transport.event_handler("on_client_disconnected")
    async def stop(*_: object) -> None:
        await worker.cancel()

    return worker


@app.post("/api/calls")
async def place_call(request: Request) -> Response:
    connection = SmallWebRTCConnection(ice_servers=[])
    runner = WorkerRunner(handle_sigint=False)
    await connection.initialize((await request.body()).decode(), "offer")
    await runner.add_workers(build(connection))
    running.add(asyncio.create_task(runner.run()))
    return Response(connection.get_answer()["sdp"], 201, {"Location": "/"}, "application/sdp")


uvicorn.run(app, host="127.0.0.1", port=int(PORT), log_level="warning")
