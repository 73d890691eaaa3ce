"""The local API: on loopback only, and only for those who hold the token."""

import asyncio
import hmac
import io
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Protocol

import uvicorn
from PIL import Image
from pydantic import TypeAdapter
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from recall.daemon.protocol import HOST, Address, Report, Status
from recall.errors import RecallError
from recall.indexing.visual import Query
from recall.processes import this_process
from recall.search import messages

_read_search = TypeAdapter(messages.Request).validate_json


class Served(Protocol):
    def report(self) -> Report: ...

    def status(self) -> Status: ...

    def hurry(self) -> None: ...

    def drop_caches(self) -> None: ...

    def embed(self, query: Query) -> Future[Any]: ...

    def search(self, request: messages.Request) -> Future[Any]: ...


@contextmanager
def serve(daemon: Served) -> Iterator[Address]:
    async def report(_: Request) -> Response:
        return _json(daemon.report())

    def status(_: Request) -> Response:
        return _json(daemon.status())

    async def hurry(_: Request) -> Response:
        daemon.hurry()
        return _json(None)

    async def drop_caches(_: Request) -> Response:
        daemon.drop_caches()
        return _json(None)

    async def embed(request: Request) -> Response:
        def read(body: bytes) -> Query:
            is_picture = request.headers.get("content-type") == "image/png"
            return Image.open(io.BytesIO(body), formats=["PNG"]).copy() if is_picture else body.decode()

        return await _relay(request, read, daemon.embed)

    async def search(request: Request) -> Response:
        return await _relay(request, _read_search, daemon.search)

    posts = [
        Route(f"/{post.__name__}", post, methods=["POST"]) for post in (hurry, drop_caches, embed, search)
    ]
    app = Starlette(routes=[Route("/report", report), Route("/status", status), *posts])
    with socket.create_server((HOST, 0)) as listener:
        address = Address(
            process=this_process(), port=listener.getsockname()[1], token=secrets.token_urlsafe()
        )
        config = uvicorn.Config(_guard(app, address), log_level="critical", lifespan="off", ws="none")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


async def _relay(
    request: Request, read: Callable[[bytes], Any], ask: Callable[[Any], Future[Any]]
) -> Response:
    """Passes the question to a worker, and withdraws it if the asker hangs up."""
    try:
        question = read(await request.body())
    except (OSError, ValueError):
        return PlainTextResponse("The request is malformed.", 400)
    try:
        answer, hang_up = asyncio.wrap_future(ask(question)), asyncio.ensure_future(request.receive())
        await asyncio.wait([answer, hang_up], return_when=asyncio.FIRST_COMPLETED)
        hang_up.cancel()
        return Response() if answer.cancel() else _json(answer.result())
    except RecallError as error:
        return PlainTextResponse(str(error), 503)


def _json(value: object) -> Response:
    return Response(to_json(value), media_type="application/json")


def _guard(app: ASGIApp, address: Address) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Request(scope).headers
        has_token = hmac.compare_digest(
            headers.get("authorization", "").encode(), f"Bearer {address.token}".encode()
        )
        # A web page that reaches the port names another host, or gives its origin.
        allowed = has_token and headers.get("host") == f"{HOST}:{address.port}" and "origin" not in headers
        await (app if allowed else PlainTextResponse("Forbidden.", 403))(scope, receive, send)

    return guarded
