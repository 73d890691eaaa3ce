"""Works off the backlog in the calling process, beside a daemon if one is running."""

import math
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache, partial

from recall.daemon.client import RunningDaemon
from recall.embed.source import ModelFiles
from recall.errors import ModelError, RecallError
from recall.home import Home
from recall.indexing.backlog import Consumer, set_aside_problem
from recall.indexing.meaning import MeaningIndexer, adopt_encoders
from recall.indexing.text import TextIndexer
from recall.indexing.visual import VisualIndexer, VisualModel, adopt, fetch_model
from recall.settings import MeaningSettings, TextSettings, VisualSettings, load_settings
from recall.store import Store
from recall.store.jobs import Backlog, Stage
from recall.times import to_ms

type OnProgress = Callable[[str, int, int], None]  # the activity, how much is done, and how much there is

_POLL_SECONDS = _COUNT_SECONDS = 0.25
_LONG_ENDED = timedelta(seconds=10)  # a run that has had no look for this long is likely over


def read_text(store: Store, text: TextSettings, backlog: Backlog, on_progress: OnProgress) -> None:
    consumer = cache(lambda: Consumer(store, TextIndexer(store, text.script), backlog))
    _work_off(store, backlog, lambda: consumer().index_next(), partial(on_progress, "Reading"))
    if consumer.cache_info().currsize:
        store.eraser.tidy(to_ms(datetime.now() - _LONG_ENDED))


def embed_passages(
    store: Store,
    meaning: MeaningSettings,
    backlog: Backlog,
    on_progress: OnProgress,
    notify: Callable[[str], None],
) -> None:
    """A model that is lacking is only told of, since the other routes go on without it."""
    if not meaning.enabled or not store.frames.last_id():
        return
    try:
        files = adopt_encoders(
            store,
            meaning,
            partial(on_progress, "Downloading the meaning model"),
            lambda error: notify(f"Scripts other than Latin are not indexed by meaning. {error}"),
        )
        consumer = cache(lambda: Consumer(store, MeaningIndexer(store, files, meaning), backlog))
        _work_off(store, backlog, lambda: consumer().index_next(), partial(on_progress, "Indexing meaning"))
    except ModelError as error:
        notify(f"Not indexed by meaning. {error}")


def embed_frames(
    home: Home, store: Store, visual: VisualSettings, backlog: Backlog, on_progress: OnProgress
) -> None:
    files = _obtain_model(home, visual, partial(on_progress, "Downloading"))
    adopt(store, files)
    store.jobs.hurry(backlog)
    consumer = cache(
        lambda: Consumer(store, VisualIndexer(store, VisualModel.load(visual, files, home.data)), backlog)
    )

    def step() -> bool:
        if load_settings(home.settings_file).visual != visual:
            raise RecallError("The visual settings changed during indexing; run it again.")
        # A second copy of the model would double the memory, so a healthy daemon is left to it.
        if _leave_to_daemon(home):
            consumer.cache_clear()
            return False
        return consumer().index_next()

    _work_off(store, backlog, step, partial(on_progress, "Embedding"))


def require_none_set_aside(store: Store, stage: Stage) -> None:
    if problem := set_aside_problem(store, stage):
        raise RecallError(problem)


def _leave_to_daemon(home: Home) -> bool:
    if not (daemon := RunningDaemon.find(home)):
        return False
    daemon.hurry()
    report = daemon.report()
    # A problem stays on show while the next worker loads.
    return bool(report.engine) or Stage.VISUAL not in report.problems


def _obtain_model(home: Home, visual: VisualSettings, on_progress: Callable[[int, int], None]) -> ModelFiles:
    while (daemon := RunningDaemon.find(home)) and (download := daemon.report().download):
        on_progress(download.done, download.total)
        time.sleep(_POLL_SECONDS)
    return fetch_model(visual, on_progress)


def _work_off(
    store: Store, backlog: Backlog, step: Callable[[], bool], on_progress: Callable[[int, int], None]
) -> None:
    """Repeats `step` until the backlog is empty, waiting whenever it leaves the work to another process."""
    total, counted_at = store.jobs.count_waiting(backlog), -math.inf
    while store.jobs.count_waiting(backlog, at_most=1):
        if time.monotonic() - counted_at > _COUNT_SECONDS:  # a count takes as long as the backlog is
            on_progress(max(0, total - store.jobs.count_waiting(backlog)), total)
            counted_at = time.monotonic()
        if not step():
            time.sleep(_POLL_SECONDS)
    if total:
        on_progress(total, total)
