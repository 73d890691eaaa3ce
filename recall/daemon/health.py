"""The truth about the recorder and the store, gathered from both."""

import humanize

from recall.daemon.pause import current_pause
from recall.daemon.protocol import Pending, Report, Status
from recall.embed import source
from recall.errors import RecallError, describe
from recall.home import Home
from recall.indexing.backlog import set_aside_problem
from recall.indexing.meaning import passage_maker
from recall.indexing.visual import maker_of
from recall.settings import MeaningSettings, Settings, VisualSettings, load_settings
from recall.store import Store
from recall.store.facts import Fact
from recall.store.jobs import Backlog, Stage
from recall.store.keys import Key, move_key_to_keyring


def gather_status(home: Home, pid: int | None, report: Report, key: Key | None = None) -> Status:
    """Never fails: whatever cannot be found out becomes a problem. With a key, the keyring is left alone."""
    pause = current_pause(home)
    status = Status(
        state=report.state(bool(pause)) if pid else "stopped",
        pid=pid,
        problems=list(report.problems.values()),
        notes=list(dict.fromkeys(report.notes)),
        download=report.download,
        engine=report.engine,
    )
    if pause:
        status.notes.append(str(pause))
    try:
        settings = load_settings(home.settings_file)
        status.max_bytes = settings.storage.max_size_bytes
    except (RecallError, OSError) as error:
        status.problems.append(describe(error))
        settings = None
    try:
        if home.store_file.exists():
            with Store(home.store_file, key) if key else Store.open(home) as store:
                _add_store(status, store, settings)
                store.require_undamaged()
            if (file := store.key.file) and file.exists() and (key or not move_key_to_keyring(home)):
                status.notes.append(f"The store's key is in the file {file}, until a keyring takes it.")
    except (RecallError, OSError) as error:
        status.frames = status.bytes = None
        status.problems.append(describe(error))
    if report.on_battery and status.pending.visual:
        status.notes.append("Indexing by looks waits for mains power; `recall index` does it now.")
    status.problems = list(dict.fromkeys(status.problems))
    return status


def _add_store(status: Status, store: Store, settings: Settings | None) -> None:
    status.frames = store.frames.count()
    status.bytes = store.size_in_bytes()
    if settings:
        outlook = store.retention.outlook(settings.storage.usable_bytes)
        status.days_that_fit = outlook.days_that_fit
        if since := outlook.pictures_since:
            status.notes.append(
                f"To stay within storage.max_size, frames before {since:%Y-%m-%d %H:%M} keep no picture."
            )
    if Fact.KEY_SHOWN not in store.facts:
        status.notes.append(
            "Write down the recovery key, without which a lost keyring loses all: `recall key`."
        )
    status.pending = Pending(text=store.jobs.count_waiting(Backlog(Stage.TEXT, textless_only=True)))
    stages = [Stage.TEXT]
    if not settings or settings.visual.enabled:
        stages.append(Stage.VISUAL)
        status.pending.visual = store.jobs.count_waiting(Backlog(Stage.VISUAL))
    if settings and settings.meaning.enabled:
        stages.append(Stage.MEANING)
        _add_encoder(status, store, settings.meaning)
    if settings and settings.visual.enabled:
        _add_model(status, store, settings.visual)
    status.problems += filter(None, (set_aside_problem(store, stage) for stage in stages))


def _add_encoder(status: Status, store: Store, meaning: MeaningSettings) -> None:
    try:
        files = source.locate_encoder(meaning.model, meaning.script_model)
    except RecallError as error:
        status.problems.append(str(error))
        return
    if files:
        status.pending.text += store.jobs.count_for_model(
            Stage.MEANING, store.passages.model_id(passage_maker(files))
        )
        if meaning.script_model and not files.other_scripts:
            status.notes.append(
                "The multilingual model has yet to be downloaded, so only Latin script is searched by "
                "meaning; `recall index` fetches it, or says why it cannot."
            )
    else:
        status.notes.append("The meaning model has yet to be downloaded; search by words works without it.")


def _add_model(status: Status, store: Store, visual: VisualSettings) -> None:
    try:
        files = visual.source.locate()
    except RecallError as error:
        status.problems.append(str(error))
        return
    if files:
        status.pending.visual = store.jobs.count_for_model(
            Stage.VISUAL, store.vectors.model_id(maker_of(files))
        )
    elif download := status.download:
        done, total = humanize.naturalsize(download.done), humanize.naturalsize(download.total)
        status.notes.append(f"The visual model is downloading: {done} of {total}.")
    else:
        size = (
            f" ({humanize.naturalsize(source.DEFAULT_MODEL_BYTES)})"
            if visual.model == source.DEFAULT_MODEL
            else ""
        )
        by = "in the background" if status.pid else "by `recall start` or `recall index`"
        status.notes.append(
            f"The visual model{size} is to be downloaded {by}; search by words works without it."
        )
