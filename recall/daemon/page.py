"""The routes of the page, whose files are in `recall/web`."""

import asyncio
import json
import mimetypes
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from http import HTTPStatus
from typing import Annotated

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from recall.daemon.pause import current_pause, pause, resume
from recall.daemon.relay import Served, answer_to, as_json
from recall.daemon.worker import View
from recall.embed.image import as_model_sees
from recall.errors import RecallError
from recall.filters import Filter
from recall.importers.pictures import decode_picture
from recall.privacy import exclusions
from recall.scene import Box
from recall.search import messages, viewing
from recall.search.query import clean
from recall.search.selection import Selection, select
from recall.settings import change_setting, load_settings
from recall.store import Store

# Windows' registry may say otherwise, and a browser runs no module of another type.
for _suffix, _type in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
    mimetypes.add_type(_type, _suffix)

Count = Annotated[int, Field(ge=0, lt=2**31)]


class _Conditions(BaseModel):
    """A time with no zone is by the clock on the wall."""

    since: datetime | None = None
    until: datetime | None = None
    app: str = ""
    title: str = ""

    @property
    def filter(self) -> Filter:
        return Filter.of(clean(self.app), clean(self.title)).during(self.since, self.until)


class _Search(_Conditions):
    text: str = ""
    like: messages.LooksVector | Count | None = None
    limit: int = Field(default=24, ge=1, le=1000)
    now: datetime
    with_looks: str | None = None  # the `looks_text` of the first answer


class _Forgetting(_Conditions):
    frame: Count | None = None  # that one alone
    confirmed: bool = False


class _Showing(BaseModel):
    words: list[str] = []
    match: tuple[Count, Count, Count, Count] | None = None
    exact: bool = False


class _Day(BaseModel):
    day: date = Field(gt=date(1900, 1, 1), lt=date(9999, 1, 1))


class _Pause(BaseModel):
    minutes: Count | None = Field(le=10**6)


class _Rules(BaseModel):
    exclude_apps: list[str]
    exclude_titles: list[str]


def page_routes(daemon: Served) -> list[BaseRoute]:
    routes: list[BaseRoute] = []

    def post[Model: BaseModel](
        path: str, model: type[Model]
    ) -> Callable[[Callable[[Request, Model], Awaitable[object]]], None]:
        def register(handler: Callable[[Request, Model], Awaitable[object]]) -> None:
            async def endpoint(request: Request) -> Response:
                result = await handler(request, model.model_validate_json(await request.body()))
                return result if isinstance(result, Response) else as_json(result)

            routes.append(Route(f"/api/{path}", endpoint, methods=["POST"]))

        return register

    async def picture_of(request: Request, view: View, kind: str) -> Response:
        if (picture := await answer_to(request, daemon.view(view))) is None:
            daemon.hurry()
            return Response(status_code=HTTPStatus.ACCEPTED)  # waiting would tie up the browser's connections
        return Response(picture, media_type=kind)

    @post("search", _Search)
    async def search(request: Request, asked: _Search) -> object:
        question = messages.Request(clean(asked.text), asked.filter, asked.limit, asked.now, like=asked.like)
        if asked.with_looks is not None:
            question = replace(
                question, text_vector=await answer_to(request, daemon.embed(clean(asked.with_looks)))
            )
        return await answer_to(request, daemon.search(question))

    @post("day", _Day)
    async def day(request: Request, asked: _Day) -> object:
        return await answer_to(request, daemon.view(partial(viewing.day, when=asked.day)))

    @post("frames/{id:int}", _Showing)
    async def moment(request: Request, asked: _Showing) -> object:
        view = partial(viewing.moment, frame_id=request.path_params["id"], words=asked.words)
        return await answer_to(request, daemon.view(view))

    @post("frames/{id:int}/picture", _Showing)
    async def picture(request: Request, asked: _Showing) -> object:
        view = partial(viewing.picture, frame_id=request.path_params["id"], exact=asked.exact)
        return await picture_of(request, view, "image/png" if asked.exact else "image/jpeg")

    @post("frames/{id:int}/thumbnail", _Showing)
    async def thumbnail(request: Request, asked: _Showing) -> object:
        match = Box(*asked.match) if asked.match else None
        view = partial(viewing.thumbnail, frame_id=request.path_params["id"], match=match)
        return await picture_of(request, view, "image/jpeg")

    @post("forget", _Forgetting)
    async def forget(request: Request, asked: _Forgetting) -> object:
        if asked.filter == Filter() and asked.frame is None:
            raise RecallError("Give a time, an app or a title to forget.")
        question = daemon.view(
            partial(_forget, within=asked.filter, frame_id=asked.frame, confirmed=asked.confirmed)
        )
        if asked.confirmed:  # it goes on if the page is closed
            question.add_done_callback(lambda _: daemon.drop_caches())
        return await asyncio.shield(asyncio.wrap_future(question))

    @post("pause", _Pause)
    async def pause_or_resume(_: Request, asked: _Pause) -> object:
        """For 0 minutes it resumes, and for none it lasts."""
        if asked.minutes == 0:
            resume(daemon.home)
        else:
            pause(daemon.home, timedelta(minutes=asked.minutes) if asked.minutes else None)
        return None

    @post("rules", _Rules)
    async def set_rules(_: Request, asked: _Rules) -> object:
        for name, rules in asked:
            change_setting(
                daemon.home.settings_file, f"privacy.{name}", json.dumps(rules, ensure_ascii=False)
            )
        return None

    async def embed(request: Request) -> Response:
        data = await request.body()
        example = await run_in_threadpool(lambda: as_model_sees(decode_picture(data, "That file").image))
        return as_json(await answer_to(request, daemon.embed(example)))

    async def overview(request: Request) -> Response:
        return as_json(await answer_to(request, daemon.view(viewing.overview)))

    def status(_: Request) -> Response:
        return as_json(vars(daemon.status()) | {"pause": current_pause(daemon.home)})

    def rules(_: Request) -> Response:
        own = load_settings(daemon.home.settings_file).privacy.model_dump()
        return as_json(own | {"built_in": {"apps": exclusions.APPS, "titles": exclusions.TITLES}})

    gets = [Route(f"/api/{endpoint.__name__}", endpoint) for endpoint in (overview, status, rules)]
    files = Mount("/", StaticFiles(packages=[("recall", "web")], html=True))
    return [*routes, *gets, Route("/api/embed", embed, methods=["POST"]), files]


def _forget(store: Store, within: Filter, frame_id: int | None, confirmed: bool) -> dict[str, object]:
    if frame_id is None:
        selection = select(store, within)
    else:
        (selection := Selection()).add(store.frames.get_many([frame_id]))
    if confirmed:
        store.eraser.forget(selection.ids, lambda *_: None)
    return {"frames": len(selection.ids), "start": selection.start, "end": selection.end}
