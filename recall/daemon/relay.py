"""What the routes of the local API share."""

import asyncio
from concurrent.futures import Future
from typing import Any, Protocol

from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from recall.daemon.protocol import Report, Status
from recall.daemon.worker import View
from recall.home import Home
from recall.search import messages
from recall.search.query_embedder import Query


class Served(Protocol):
    home: Home

    def report(self) -> Report: ...

    def status(self) -> Status: ...

    def stop(self) -> None: ...

    def hurry(self) -> None: ...

    def drop_caches(self) -> None: ...

    def embed(self, query: Query) -> Future[Any]: ...

    def search(self, request: messages.Request) -> Future[Any]: ...

    def view(self, view: View) -> Future[Any]: ...


async def answer_to(request: Request, question: Future[Any]) -> Any:
    """A worker's. The question is withdrawn if the asker hangs up."""
    await request.body()
    answer, hang_up = asyncio.wrap_future(question), asyncio.ensure_future(request.receive())
    await asyncio.wait([answer, hang_up], return_when=asyncio.FIRST_COMPLETED)
    hang_up.cancel()
    if answer.cancel():
        raise ClientDisconnect
    return answer.result()


def as_json(value: object) -> Response:
    return Response(to_json(value), media_type="application/json")
