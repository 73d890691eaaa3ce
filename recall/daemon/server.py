"""The local API, on loopback only: the routes that commands use, and the page's."""

import io
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import uvicorn
from PIL import Image
from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp

from recall.daemon.guard import Guard
from recall.daemon.log import report
from recall.daemon.protocol import HOST, Address
from recall.daemon.relay import Served, answer_to, as_json
from recall.errors import RecallError
from recall.processes import this_process
from recall.search import messages

_read_search = TypeAdapter(messages.Request).validate_json


@contextmanager
def serve(daemon: Served) -> Iterator[Address]:
    with socket.create_server((HOST, 0)) as listener:
        address = Address(this_process(), listener.getsockname()[1], secrets.token_urlsafe())
        guard = Guard(address)
        routes = [*_command_routes(daemon, guard), Mount(guard.page_path, _page(daemon))]
        failures = (RecallError, ValidationError, UnicodeError, OSError, ClientDisconnect, Exception)
        app = Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, _explain))
        server = uvicorn.Server(
            uvicorn.Config(
                guard.around(app), log_config=None, log_level="critical", lifespan="off", ws="none"
            )
        )
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def _page(daemon: Served) -> ASGIApp:
    """Loaded when it is first opened, since on most days it never is."""

    @cache
    def router() -> Router:
        from recall.daemon.page import page_routes

        return Router(page_routes(daemon))

    return lambda scope, receive, send: router()(scope, receive, send)


def _command_routes(daemon: Served, guard: Guard) -> list[Route]:
    def at_once(path: str, method: str, action: Callable[[], object]) -> Route:
        async def endpoint(_: Request) -> Response:
            return as_json(action())

        return Route(path, endpoint, methods=[method])

    def status(_: Request) -> Response:  # not async, since it reads the store
        return as_json(daemon.status())

    async def embed(request: Request) -> Response:
        body = await request.body()
        is_picture = request.headers.get("content-type") == "image/png"
        query = Image.open(io.BytesIO(body), formats=["PNG"]).copy() if is_picture else body.decode()
        return as_json(await answer_to(request, daemon.embed(query)))

    async def search(request: Request) -> Response:
        return as_json(await answer_to(request, daemon.search(_read_search(await request.body()))))

    return [
        at_once("/report", "GET", lambda: daemon.report()),
        at_once("/hurry", "POST", lambda: daemon.hurry()),
        at_once("/stop", "POST", lambda: daemon.stop()),
        at_once("/drop_caches", "POST", lambda: daemon.drop_caches()),
        at_once("/ticket", "POST", guard.issue_ticket),
        Route("/status", status),
        Route("/embed", embed, methods=["POST"]),
        Route("/search", search, methods=["POST"]),
    ]


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RecallError):
        return PlainTextResponse(str(error), 503)
    if isinstance(error, ValueError | ClientDisconnect):
        return PlainTextResponse("The request is malformed.", 400)
    return PlainTextResponse(report(error), 500)
