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

import uvicorn
from PIL import Image
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from recall.daemon.protocol import HOST, Address, Report, VectorReply
from recall.errors import RecallError
from recall.indexing.visual import Query, QueryVector
from recall.processes import this_process


@contextmanager
def serve(
    report: Callable[[], Report], ask: Callable[[Query], Future[QueryVector]], hurry: Callable[[], None]
) -> Iterator[Address]:
    async def get_report(_: Request) -> Response:
        return JSONResponse(report().model_dump())

    async def post_hurry(_: Request) -> Response:
        hurry()
        return Response()

    async def post_query(request: Request) -> Response:
        body = await request.body()
        is_picture = request.headers.get("content-type") == "image/png"
        try:
            query = Image.open(io.BytesIO(body), formats=["PNG"]).copy() if is_picture else body.decode()
        except (OSError, ValueError):
            return PlainTextResponse("The query is neither UTF-8 text nor a PNG picture.", 400)
        try:
            answer = await asyncio.wrap_future(ask(query))
        except RecallError as error:
            return PlainTextResponse(str(error), 503)
        return JSONResponse(VectorReply(maker=answer.maker, vector=answer.vector.tolist()).model_dump())

    posts = {"/hurry": post_hurry, "/query": post_query}
    app = Starlette(
        routes=[Route("/report", get_report), *(Route(*post, methods=["POST"]) for post in posts.items())]
    )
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
