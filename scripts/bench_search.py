"""Measures how well search ranks, beside the usual ways on the same OCR text.

QUERIES has a JSON object a line: `query`, `kind`, and the names of the `frames` that answer it, if any.
Without it, queries are drawn from the words that the browser really showed in recorded workloads.
"""

import json
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import apsw
import click
import numpy as np
from measuring import use_home
from workload import Notes

from recall import Recall
from recall.embed.source import DEFAULT_ENCODER, fetch_encoder
from recall.embed.text_encoder import SentenceEncoder
from recall.search import fusion, searcher
from recall.store import Store

DEPTH = 10
QUERIES_OF_A_KIND = 100

type Ranked = list[int]  # frame ids, best first


class Case(NamedTuple):
    query: str
    kind: str
    frames: list[str]


def draw_cases(folder: Path) -> Iterator[Case]:
    """Three words that follow each other on a page, as they are, and with a letter dropped or swapped."""
    shown = {
        path.name: f" {' '.join(Notes.beside(path).words).lower()} " for path in sorted(folder.rglob("*.png"))
    }
    rng = random.Random(0)
    runs = sorted(
        {found for text in shown.values() for found in re.findall(r"(?=\b(\w+ [a-z]{6,} \w+)\b)", text)}
    )
    if len(runs) < 2 * QUERIES_OF_A_KIND:
        raise click.UsageError(
            f"Give a file of queries: {folder} has too little text from record_workload.py."
        )
    for number, phrase in enumerate(rng.sample(runs, 2 * QUERIES_OF_A_KIND)):
        frames = [name for name, text in shown.items() if f" {phrase} " in text]
        at = phrase.index(" ") + rng.randint(2, 4)
        slipped = phrase[:at] + rng.choice([phrase[at + 1], phrase[at + 1] + phrase[at]]) + phrase[at + 2 :]
        yield Case(slipped, "typo", frames) if number % 2 else Case(phrase, "exact", frames)


def bm25(texts: dict[int, list[str]]) -> Callable[[str], Ranked]:
    """A row for each frame. Any word may match, which serves it better here than requiring all."""
    db = apsw.Connection(":memory:")
    db.execute("CREATE VIRTUAL TABLE frames USING fts5 (text)")
    db.executemany(
        "INSERT INTO frames (rowid, text) VALUES (?, ?)", ((one, " ".join(texts[one])) for one in texts)
    )

    def search(query: str) -> Ranked:
        words = " OR ".join(f'"{word}"' for word in query.replace('"', " ").split())
        return [
            one for (one,) in db.execute("SELECT rowid FROM frames(?) ORDER BY rank LIMIT ?", (words, DEPTH))
        ]

    return search


def mean_vector(texts: dict[int, list[str]]) -> Callable[[str], Ranked]:
    """The mean of the vectors of a frame's lines."""
    encoder = SentenceEncoder(fetch_encoder(DEFAULT_ENCODER))
    vectors = {line: encoder.embed(line) for line in {line for lines in texts.values() for line in lines}}
    ids = [one for one in texts if texts[one]]
    means = np.array([unit(np.mean([vectors[line] for line in texts[one]], axis=0)) for one in ids])
    return lambda query: [ids[row] for row in np.argsort(-means @ encoder.embed(query))[:DEPTH]]


def unit(vector: np.ndarray) -> np.ndarray:
    return np.asarray(vector / np.linalg.norm(vector))


def ours(history: Recall, route: str | None = None) -> Callable[[str], Ranked]:
    def fuse(rankings: list[fusion.Ranking]) -> list[fusion.Candidate]:
        return fusion.fuse([ranking for ranking in rankings if route in (None, ranking.route)])

    def search(query: str) -> Ranked:
        with patch.object(searcher, "fuse", fuse):
            return [hit.id for hit in history.search(query, limit=DEPTH)]

    return search


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("queries", type=click.File(encoding="utf-8"), required=False)
@click.option(
    "--home", "root", type=Path, required=True, help="A folder for the store. Used again, it saves the OCR."
)
@click.option(
    "--model", default="off", show_default=True, help="The visual model, to measure the looks route too."
)
@click.option("--misses", is_flag=True, help="List the queries whose first hit is wrong.")
def main(folder: Path, queries: Iterator[str] | None, root: Path, model: str, misses: bool) -> None:
    home, history = use_home(root, model), Recall()
    history.import_(folder)
    history.index()
    with Store.open(home) as store:
        frames = store.frames.get_many(range(store.frames.last_id() + 1))
        texts = {frame.id: [line.text for line in store.words.on_frame(frame)] for frame in frames}
    names = {frame.id: Path(frame.source or "").name for frame in frames}
    cases = (
        [Case(**json.loads(line)) for line in queries if line.strip()]
        if queries
        else list(draw_cases(folder))
    )

    routes = ["words", "meaning", *["looks"] * (model != "off")]
    ways = {"fusion": ours(history), **{route: ours(history, route) for route in routes}}
    ways |= {"BM25 per frame": bm25(texts), "mean vector per frame": mean_vector(texts)}
    kinds = list(dict.fromkeys(case.kind for case in cases))
    print(f"{len(frames)} frames. Each cell: right first, right in the top ten, MRR.\n")
    print("| |", " | ".join(f"{kind} ({sum(case.kind == kind for case in cases)})" for kind in kinds), "|")
    print("|---" * (1 + len(kinds)) + "|")
    for name, search in ways.items():
        ranks: dict[str, list[float]] = defaultdict(list)
        for case in cases:
            found = [names[one] for one in search(case.query)]
            rank = next((place for place, one in enumerate(found, start=1) if one in case.frames), np.inf)
            if not case.frames:  # the right answer is none
                rank = np.inf if found else 1
            ranks[case.kind].append(rank)
            if misses and name == "fusion" and rank > 1:
                print(
                    f"  {case.kind}, rank {rank}: {case.query}; first {found[:1]}, wanted {case.frames[:3]}"
                )
        cells = ((np.array(ranks[kind]) <= [[1], [DEPTH]]).sum(axis=1) for kind in kinds)
        mrrs = (np.mean(1 / np.array(ranks[kind])) for kind in kinds)
        print(
            f"| {name} |",
            " | ".join(f"{a}, {b}, {mrr:.2f}" for (a, b), mrr in zip(cells, mrrs, strict=True)),
            "|",
        )


if __name__ == "__main__":
    main()
