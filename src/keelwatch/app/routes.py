"""The app's addresses. Its pages lie side by side and link by relative names, so they work under any prefix."""

import json
import tempfile
import threading
from collections.abc import Callable, Mapping
from functools import partial
from importlib.resources import files
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keelwatch import __version__, limits
from keelwatch.app.follower import Follower
from keelwatch.app.forms import job_of
from keelwatch.app.guard import Guard
from keelwatch.app.jobs import Job, Jobs
from keelwatch.app.pages import Pages
from keelwatch.app.season import NoSuchPage, Seasons
from keelwatch.app.uploads import Uploads, shown_name
from keelwatch.errors import KeelwatchError, LimitError, UsageError
from keelwatch.live.board import Board, Reply
from keelwatch.logbook import Logbook
from keelwatch.report import plotly_script, report_html
from keelwatch.support.extras import surprise

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; frame-src 'self'; frame-ancestors 'self'; form-action 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
"""For every reply that does not set its own."""
_ASSETS = {
    "page.css": ("keelwatch.report", "templates/page.css"),
    **{name: ("keelwatch.app", f"assets/{name}") for name in ("app.css", "app.js", "activity.js", "charts.js")},
}
_EXPORTS = {
    f"{table}.{form}": media
    for table in ("missions", "changes", "marks")
    for form, media in (("csv", "text/csv"), ("parquet", "application/vnd.apache.parquet"))
}
_STATUSES = {NoSuchPage: 404, LimitError: 413, UsageError: 400}


class Site:
    """Answers the requests. Its plain methods run in threads, and so may wait for the book."""

    def __init__(
        self,
        book: Logbook,
        jobs: Jobs,
        uploads: Uploads,
        follower: Follower,
        board: Board | None,
        replies: Mapping[str, Reply],
    ) -> None:
        self._book, self._jobs, self._uploads, self._follower = book, jobs, uploads, follower
        self._board, self._replies = board, replies
        self._seasons = Seasons(book, jobs)
        self._pages = Pages(self._seasons, has_live=board is not None)
        self._one_report = threading.Lock()  # each holds a whole log in memory

    def application(self, guard: Guard, prefix: str) -> ASGIApp:
        """The site behind its guard. `prefix` is empty, or starts with a slash and ends without one."""
        pages = self._pages
        shown = {"": pages.missions, "mission": pages.mission, "trends": pages.trends, "marks": pages.marks}
        routes = [Route(f"{prefix}/{name}", partial(_page, page)) for name, page in shown.items()]
        routes += [Route(f"{prefix}/{name}", partial(_given, reply)) for name, reply in self._replies.items()]
        routes += [
            Route(f"{prefix}/report", self._report),
            Route(f"{prefix}/export", self._export),
            Route(f"{prefix}/activity", self._activity),
            Route(f"{prefix}/assets/{{name}}", _asset),
            Route(f"{prefix}/permission", lambda _: Response(status_code=204), methods=["POST"]),
            Route(f"{prefix}/logs", self._upload, methods=["POST"]),
            Route(f"{prefix}/changes/{{action}}", self._change, methods=["POST"]),
        ]
        if prefix:
            routes.append(Route(prefix, lambda _: RedirectResponse(f"./{prefix.rpartition('/')[2]}/")))
        if self._board:
            routes += [
                Route(f"{prefix}/watch", partial(_page, pages.watch)),
                Route(f"{prefix}/live", lambda _: RedirectResponse("live/")),
                Route(f"{prefix}/live/clear", self._clear, methods=["POST"]),
                Route(f"{prefix}/live/{{name:path}}", self._live),
            ]
        failures = (KeelwatchError, HTTPException, ClientDisconnect, ImportError, Exception)
        site = Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, partial(self._failure, prefix)))
        site.router.redirect_slashes = False  # its redirects are absolute, and would lose a proxy's prefix
        return _guarded(site, guard)

    def warm_up(self) -> None:
        """Read the book and compile the templates, so that the first visitor need not wait for them."""
        self._pages.missions({})

    def _report(self, request: Request) -> Response:
        mission = self._seasons.latest().find(request.query_params.get("id", ""))
        with self._one_report:
            script = f"assets/plotly.min.js?{__version__}"
            page = report_html(self._book.result(mission), script_url=script, back="./", model=mission.model)
        return HTMLResponse(page, headers={"Content-Security-Policy": "frame-ancestors 'self'"})  # it holds the rest

    def _export(self, request: Request) -> Response:
        name = next((known for known in _EXPORTS if known == request.query_params.get("file")), None)
        if not name:
            raise NoSuchPage(f"The exports are {', '.join(_EXPORTS)}.")
        with tempfile.TemporaryDirectory() as folder:
            content = self._book.export(Path(folder, name), name.partition(".")[0]).read_bytes()
        return Response(
            content, headers={"Content-Disposition": f"attachment; filename={name}"}, media_type=_EXPORTS[name]
        )

    def _activity(self, request: Request) -> Response:
        state = self._jobs.status() | self._follower.status() | {"version": self._seasons.version()}
        return Response(json.dumps(state), media_type="application/json")  # as ASCII, since a name may not be text

    async def _upload(self, request: Request) -> Response:
        name = shown_name(request.query_params.get("name", ""))
        path = await self._uploads.receive(name, int(request.headers.get("content-length", 0)), request.stream())
        job = Job("upload", name, {"path": str(path), "name": name}, then=partial(self._uploads.discard, path))
        return JSONResponse(self._jobs.submit(job).to_dict(), 202)

    async def _change(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > limits.MAX_FORM_BYTES:
                raise LimitError(f"A form may hold {limits.MAX_FORM_BYTES:,} bytes. Shorten the note.")
        return JSONResponse(self._jobs.submit(job_of(request.path_params["action"], body)).to_dict(), 202)

    def _live(self, request: Request) -> Response:
        return _given(self._board.get(request.path_params["name"]) if self._board else None, request)

    def _clear(self, request: Request) -> Response:
        if not (self._board and self._board.clear):
            raise HTTPException(501, "This live page cannot be cleared.")
        self._board.clear()
        return Response(status_code=204)

    def _failure(self, prefix: str, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.status_code, "There is no such page." if error.status_code == 404 else error.detail
        elif isinstance(error, KeelwatchError):
            status, message = _STATUSES.get(type(error), 500), str(error)
        else:
            status, message = 500, surprise("Keelwatch", error)
        is_beside_the_pages = request.scope["path"].rpartition("/")[0] == prefix
        if request.method == "GET" and is_beside_the_pages:
            return HTMLResponse(self._pages.problem(message), status)
        return PlainTextResponse(message.encode(errors="replace"), status)


def _page(fill: Callable[[Mapping[str, str]], bytes], request: Request) -> Response:
    return HTMLResponse(fill(request.query_params))


def _given(reply: Reply | None, request: Request) -> Response:
    if reply is None:
        raise HTTPException(404)
    return Response(reply.body, headers=reply.headers)


def _asset(request: Request) -> Response:
    name = request.path_params["name"]
    if name == "plotly.min.js":
        return Response(plotly_script(), headers={"Cache-Control": "max-age=86400"}, media_type="text/javascript")
    if name not in _ASSETS:
        raise HTTPException(404)
    package, path = _ASSETS[name]
    media = "text/css" if name.endswith(".css") else "text/javascript"
    return Response(files(package).joinpath(path).read_bytes(), media_type=media)


def _guarded(site: ASGIApp, guard: Guard) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = guard.refusal(scope["method"], Headers(scope=scope))
        answer = PlainTextResponse(refusal.message, refusal.status) if refusal else site
        await answer(scope, receive, send_with_headers)

    return guarded
