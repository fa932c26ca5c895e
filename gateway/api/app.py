"""The HTTP application, with one shape for errors, and the server that runs it."""

import contextlib
import os
import platform
from collections.abc import Iterator
from importlib.metadata import version

import uvicorn
from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.types import ASGIApp

from gateway.api.guard import MAX_BODY_BYTES
from gateway.api.shapes import Ok, Problem
from gateway.language.errors import SpokenError


class Version(BaseModel):
    version: str
    source: str = "orderwire"
    python: str
    pid: int


def create_app(*routers: APIRouter) -> FastAPI:
    refusal = {"model": Problem, "description": "Refused, or failed."}
    responses: dict[int | str, dict[str, object]] = {"4XX": refusal, "5XX": refusal}
    app = FastAPI(title="Orderwire", version=version("orderwire"), openapi_url=None, responses=responses)
    for router in routers:
        app.include_router(router)

    @app.get("/healthz")
    async def health() -> Ok:
        """Nothing is served until the models are warm."""
        return Ok()

    @app.get("/api/version")
    async def own_version() -> Version:
        return Version(version=app.version, python=platform.python_version(), pid=os.getpid())

    @app.get("/api/openapi.json")
    def describe_api() -> JSONResponse:
        schema = app.openapi()
        # The guard checks the token, so FastAPI does not know of it.
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, methods in schema["paths"].items():
            for operation in methods.values():
                operation["security"] = [{"token": []}] if path.startswith("/api") else []
        return JSONResponse(schema)

    @app.exception_handler(RequestValidationError)
    async def explain_bad_request(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        )
        # A field's name can hold a lone surrogate, which UTF-8 cannot encode.
        return JSONResponse({"detail": " ".join(faults).encode(errors="replace").decode()}, 422)

    @app.exception_handler(SpokenError)
    async def explain_failure(_: Request, error: SpokenError) -> JSONResponse:
        return JSONResponse({"detail": error.sentence}, 500)

    return app


class HttpServer(uvicorn.Server):
    """The only place that relies on uvicorn's undocumented `capture_signals` and `should_exit`."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="off",
                ws="websockets-sansio",
                ws_max_size=MAX_BODY_BYTES,
                ws_per_message_deflate=False,
                ws_ping_interval=5,
                ws_ping_timeout=5,
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=2,
            )
        )

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to the gateway, since the calls must say goodbye before HTTP stops."""
        yield

    def stop(self) -> None:
        self.should_exit = True
