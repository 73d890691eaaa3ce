"""Fits the rotation that takes the multilingual encoder's vectors into the sentence encoder's space.

Both embed the same English texts: words, definitions and examples from the WordNet database in FOLDER, as
Debian's wordnet-base has it. A rotation keeps all that the multilingual model knows of how texts relate.
"""

import random
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from recall.embed.script_encoder import BRIDGE, ScriptEncoder
from recall.embed.source import DEFAULT_ENCODER, SCRIPT_ENCODER, fetch_encoder, fetch_script_encoder
from recall.embed.text_encoder import MAX_TOKENS, SentenceEncoder

FITTED, HELD_OUT = 16_000, 1000


def texts_in(folder: Path) -> Iterator[str]:
    for part in ("noun", "verb", "adj"):
        for line in (folder / f"data.{part}").read_text(encoding="utf-8").splitlines():
            entry, _, gloss = line.partition("|")
            if gloss:
                yield entry.split()[4].replace("_", " ")
                yield from (text.strip(' "') for text in gloss.split(";"))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    files = fetch_script_encoder(fetch_encoder(DEFAULT_ENCODER), SCRIPT_ENCODER)
    assert files.other_scripts
    english, multilingual = SentenceEncoder(files), ScriptEncoder(files.other_scripts, MAX_TOKENS)
    texts = random.Random(0).sample(sorted(set(texts_in(folder)) - {""}), FITTED + HELD_OUT)
    pairs = np.array([(multilingual.pooled(text), english.embed(text)) for text in tqdm(texts, disable=None)])
    centres = pairs[:FITTED].mean(axis=0)
    sources, targets = (pairs - centres).swapaxes(0, 1)
    left, _, right = np.linalg.svd(sources[:FITTED].T @ targets[:FITTED])
    np.savez(BRIDGE, centre=centres[0], rotation=(left @ right).astype(np.float16))

    nearest = (sources[FITTED:] @ left @ right @ targets[FITTED:].T).argmax(axis=0)
    found = np.count_nonzero(nearest == np.arange(HELD_OUT))
    print(f"Of {HELD_OUT} held-out texts, {found} are nearest to their own vector across the bridge.")


if __name__ == "__main__":
    main()
