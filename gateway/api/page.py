"""The page's files, compressed once.

The page names them under a version made from their content. A browser keeps those for ever, and asks
only for `/`, so it never mixes the files of two releases.
"""

import gzip
import hashlib
import json
from pathlib import PurePosixPath

from fastapi import APIRouter, HTTPException, Request, Response

from gateway.base.folders import WEB

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".webmanifest": "application/manifest+json",
}
_FOR_EVER = "max-age=31536000, immutable"


def _read() -> tuple[str, dict[str, bytes]]:
    """The version, and the files with it filled in."""
    paths = sorted(path for path in WEB.rglob("*") if path.suffix in _TYPES)
    files = {path.relative_to(WEB).as_posix(): path.read_bytes() for path in paths}
    version = hashlib.sha256(repr(files).encode()).hexdigest()[:12]
    assets = [f"/web/{version}/{name}" for name in files if name.endswith((".js", ".css", ".svg"))]
    assets.remove(f"/web/{version}/worker.js")
    # Without these, each level of imports would cost a round trip.
    modules = (url for url in assets if url.endswith(".js") and not url.endswith("worklet.js"))
    preloads = "".join(f'<link rel="modulepreload" href="{url}" />' for url in modules)
    values = {"{version}": version, "<!-- {modules} -->": preloads, '["{assets}"]': json.dumps(assets)}
    for name in ("index.html", "worker.js"):
        for placeholder, value in values.items():
            files[name] = files[name].replace(placeholder.encode(), value.encode())
    return version, files


def page_routes() -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    version, files = _read()
    compressed = {name: gzip.compress(content, mtime=0) for name, content in files.items()}

    def send(request: Request, name: str, cache_control: str = "no-cache") -> Response:
        if name not in files:
            raise HTTPException(404, "The page has no such file. Reload it.")
        headers = {"Cache-Control": cache_control, "ETag": f'W/"{version}"', "Vary": "Accept-Encoding"}
        if version in request.headers.get("if-none-match", ""):
            return Response(None, 304, headers)
        kind = _TYPES[PurePosixPath(name).suffix]
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(compressed[name], 200, headers | {"Content-Encoding": "gzip"}, kind)
        return Response(files[name], 200, headers, kind)

    @routes.api_route("/", methods=["GET", "HEAD"])
    async def page(request: Request) -> Response:
        return send(request, "index.html")

    @routes.get("/worker.js")
    async def service_worker(request: Request) -> Response:
        """At the root, since a worker controls only what is below it."""
        return send(request, "worker.js")

    @routes.get("/web/{path:path}")
    async def asset(request: Request, path: str) -> Response:
        name = path.removeprefix(f"{version}/")
        return send(request, name) if name == path else send(request, name, _FOR_EVER)

    return routes
