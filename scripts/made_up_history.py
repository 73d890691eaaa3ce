"""Fills a store with made-up years: pages of the Python documentation being scrolled, among menus and noise.

It writes rows directly, and no pictures, since a search reads none. Vectors are drawn in clusters: topics,
pages within a topic, and frames or passages within a page.
"""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from desktop import PYTHON_DOCS

from recall.indexing.reel import MAX_RUN_FRAMES
from recall.store import Store
from recall.store.vectors import WIDTHS, Maker, Vector, Vectors, signs_of
from recall.store.words import RUN_BITS, ids_of_runs
from recall.times import to_ms

LINES_ON_SCREEN, NEW_LINES_PER_FRAME, FRAMES_PER_PAGE = 48, 8, 20
FRAMES_PER_DAY, FRAME_MS = 2760, 10_000
APPS = ["Firefox"] * 12 + ["Terminal"] * 5 + ["Mail"] * 2 + ["Notes"]
MENU = ["File", "Edit", "View", "History", "Bookmarks", "Tools", "Help", "Table of Contents"]
LINES_PER_PAGE = LINES_ON_SCREEN + NEW_LINES_PER_FRAME * (FRAMES_PER_PAGE - 1)
LINES_PER_PASSAGE = 4  # as the meaning stage cuts this text, on average
VECTORS_PER_PAGE = {WIDTHS["frame"]: FRAMES_PER_PAGE, WIDTHS["passage"]: LINES_PER_PAGE // LINES_PER_PASSAGE}
TOPICS = 500
_SPREADS = (0.7, 0.55, 0.45)  # of topic, page and member, so that members of a page have a cosine of 0.8


def documentation() -> list[str]:
    sources = sorted((PYTHON_DOCS / "_sources").rglob("*.txt"))
    return [
        line.strip() for path in sources for line in path.read_text().splitlines() if len(line.strip()) > 20
    ]


def page_vectors(width: int, page: int) -> Vector:
    """The same each time, so that exact neighbours can be worked out without the store."""
    rng = np.random.default_rng([width, page])
    topic = np.random.default_rng([width, 0, int(rng.integers(TOPICS))]).standard_normal(width, np.float32)
    own, members = (
        rng.standard_normal(width, np.float32),
        rng.standard_normal((VECTORS_PER_PAGE[width], width), np.float32),
    )
    vectors: Vector = _SPREADS[0] * topic + _SPREADS[1] * own + _SPREADS[2] * members
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def fill(store: Store, frames: int, looks: Maker, meaning: Maker) -> None:
    db, text, rng = store.db, documentation(), random.Random(0)
    db.pragma("cache_size", -1_000_000)
    triggers = db.execute(
        "SELECT group_concat(sql, ';') FROM sqlite_schema WHERE name LIKE 'index\\_%' ESCAPE '\\'"
    ).get
    first_day = datetime.now(UTC).replace(hour=9, minute=0, second=0) - timedelta(
        days=frames // FRAMES_PER_DAY + 1
    )
    with store.transaction():
        db.execute("DROP TRIGGER index_line; DROP TRIGGER index_new_line; DROP TRIGGER index_word")
        models = store.vectors.register(looks), store.passages.register(meaning)
        for page in range(frames // FRAMES_PER_PAGE):
            first = page * FRAMES_PER_PAGE
            day, of_day = divmod(first, FRAMES_PER_DAY)
            start_ms = to_ms(first_day + timedelta(days=day)) + of_day * FRAME_MS
            _add_page(store, page, start_ms, rng, text)
            _add_vectors(store, store.vectors, "frame", page, models[0])
            _add_vectors(store, store.passages, "passage", page, models[1])
        db.execute(
            """INSERT INTO line_words (line_words) VALUES ('rebuild');
            CREATE VIRTUAL TABLE temp.terms USING fts5vocab (main, line_words, row);
            INSERT INTO vocabulary (word, lines) SELECT term, doc FROM terms;
            INSERT INTO word_parts (word_parts) VALUES ('rebuild');"""
            + triggers
        )
    store.eraser.return_space()


def _add_page(store: Store, page: int, start_ms: int, rng: random.Random, text: list[str]) -> None:
    db, first = store.db, page * FRAMES_PER_PAGE + 1
    run_id, place = _run_and_place(page)
    last, top, app = first + FRAMES_PER_PAGE - 1, rng.randrange(len(text) - 500), rng.choice(APPS)
    if not place:
        run = (run_id, start_ms, start_ms + MAX_RUN_FRAMES * FRAME_MS)
        db.execute("INSERT INTO runs VALUES (?, 'screen', ?, ?, 0, 1920, 1080, 'default', 0, 1)", run)
    db.execute(
        "INSERT INTO captions VALUES (?, ?, ?, ?)", (page + 1, run_id, app, f"{text[top][:40]} - {app}")
    )
    db.executemany(
        f"INSERT INTO frames VALUES (?1, {run_id}, ?2, ?2 + {FRAME_MS}, {page + 1}, NULL, NULL, NULL, NULL)",
        ((first + number, start_ms + number * FRAME_MS) for number in range(FRAMES_PER_PAGE)),
    )

    def lines() -> Iterator[tuple[Any, ...]]:
        familiar, fresh = (ids_of_runs(run_id, run_id, one)[0] + 1000 * place for one in (False, True))
        yield from ((familiar + row, first, last, item) for row, item in enumerate(MENU))
        for row in range(LINES_PER_PAGE):
            noise = f" {rng.randbytes(4).hex()}" if rng.random() < 0.1 else ""  # codes, and OCR's mistakes
            yield (
                fresh + row,
                first + _frames_before(row),
                min(last, first + row // NEW_LINES_PER_FRAME),
                text[top + row] + noise,
            )

    db.executemany(f"INSERT INTO lines VALUES (?, {run_id}, ?, ?, {page + 1}, ?)", lines())


def _add_vectors(store: Store, table: Vectors, kind: str, page: int, model_id: int) -> None:
    vectors, (run_id, place) = page_vectors(table.width, page), _run_and_place(page)
    levels = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))).astype(np.int8)
    rows = []
    for number, (one, signs) in enumerate(zip(levels, signs_of(levels), strict=True)):
        vector_id = (page * len(vectors) + number + 1) << RUN_BITS | run_id
        frame, lines = number, None
        if kind == "passage":
            top = LINES_PER_PASSAGE * number
            frame = _frames_before(top)
            lines = json.dumps([1000 * place + top + row for row in range(LINES_PER_PASSAGE)])
        frame_id = page * FRAMES_PER_PAGE + frame + 1
        rows.append((vector_id, frame_id, model_id, lines, one.tobytes(), signs.tobytes()))
    store.db.executemany(f"INSERT INTO {kind}_vectors VALUES (?, ?, ?, ?, ?)", (row[:5] for row in rows))
    insert = f"INSERT INTO {kind}_signs (rowid, signs) VALUES (?, vec_bit(?))"
    store.db.executemany(insert, ((row[0], row[5]) for row in rows))


def _frames_before(row: int) -> int:
    """Of its page, until the row scrolls into view."""
    return max(0, (row - LINES_ON_SCREEN) // NEW_LINES_PER_FRAME + 1)


def _run_and_place(page: int) -> tuple[int, int]:
    run, place = divmod(page, MAX_RUN_FRAMES // FRAMES_PER_PAGE)
    return run + 1, place
