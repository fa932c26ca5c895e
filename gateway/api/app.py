"""The HTTP application: the routers, the page, and one shape for errors."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from gateway.bundled import WEB
from gateway.errors import SpokenError


def create_app(*routers: APIRouter) -> FastAPI:
    app = FastAPI(openapi_url=None)
    for router in routers:
        app.include_router(router)
    app.mount("/web", StaticFiles(directory=WEB))

    @app.get("/")
    async def page() -> FileResponse:
        return FileResponse(WEB / "index.html")

    @app.get("/healthz")
    async def health() -> dict[str, bool]:
        """Nothing is served until the models are warm."""
        return {"ok": True}

    @app.get("/api/version")
    async def own_version() -> dict[str, str]:
        return {"version": version("orderwire")}

    @app.exception_handler(RequestValidationError)
    async def explain_bad_request(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors())
        return JSONResponse({"detail": " ".join(faults)}, 422)

    @app.exception_handler(SpokenError)
    async def explain_failure(_: Request, error: SpokenError) -> JSONResponse:
        return JSONResponse({"detail": error.sentence}, 500)

    return app
