import random
from itertools import islice
from unittest import mock

import numpy as np
import pytest

from recall.search import nearest
from recall.search.nearest import SignIndex
from recall.search.scope import mark_runs
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker
from tests.support import add_read_frames

OLD, NEW = Maker("old"), Maker("old", adapter="lora")


@pytest.fixture
def vectors(store):
    """Over five runs, and more than one of sqlite-vec's chunks."""
    vectors = np.random.default_rng(0).standard_normal((500, 2048), np.float32)
    with store.transaction():
        for frame_id, vector in zip(add_read_frames(store, [[]] * 500), vectors, strict=True):
            store.vectors.put(frame_id, OLD, [vector])
            store.jobs.finish(Stage.VISUAL, frame_id)
    return vectors


def top(store, query, count, maker=OLD, index=None, has_run=None):
    found = (index or SignIndex()).nearest(store.vectors, maker, query, has_run)
    return {one.frame_id: cosine for cosine, one in islice(found, count)}


def test_the_nearest_are_those_of_the_exact_cosines_of_the_stored_prefix(store, vectors, monkeypatch):
    monkeypatch.setattr(nearest, "_CANDIDATES", (20,))
    query = 3 * vectors[6] + 2 * vectors[420] + vectors[200]
    exact = np.array([store.vectors.fit(vector) for vector in vectors]) @ store.vectors.fit(query)
    assert top(store, query, 3) == pytest.approx(
        {number + 1: exact[number] for number in (6, 420, 200)}, abs=1e-3
    )


def test_sqlite_vecs_chunks_are_read_as_it_reads_them_itself(store, vectors):
    store.eraser.delete_frames(range(5, 400, 3))
    store.vectors.put(1, OLD, [vectors[9]])
    chunks = {
        int(one): row.tobytes()
        for ids, signs in store.vectors.all_signs()
        for one, row in zip(ids, signs, strict=True)
    }
    assert chunks == dict(store.db.execute("SELECT rowid, signs FROM frame_signs"))
    assert chunks == {int(one): row.tobytes() for one, row in zip(*store.vectors.signs_after(0), strict=True)}


def test_an_index_follows_additions_and_deletions(store, vectors):
    index = SignIndex()
    assert list(top(store, vectors[6], 1, index=index)) == [7]
    store.eraser.delete_frames([7])
    store.vectors.put(300, OLD, [vectors[6]])
    assert list(top(store, vectors[6], 1, index=index)) == [300]
    assert top(store, vectors[299], 1, index=index) != pytest.approx({300: 1}, abs=0.5)


@pytest.mark.parametrize("room", [2, 1000])
def test_every_vector_is_offered_once_however_they_came_and_went(store, vectors, monkeypatch, room):
    monkeypatch.setattr(nearest, "_ROOM_TO_GROW", room)
    monkeypatch.setattr("recall.store.vectors._CHUNKS_AT_ONCE", 1)
    index, rng, kept = SignIndex(), random.Random(0), set(range(1, 501))
    for _ in range(6):
        for frame_id in rng.sample(sorted(kept), 30):
            store.vectors.put(frame_id, OLD, [vectors[frame_id - 1]])
        store.eraser.delete_frames(gone := rng.sample(sorted(kept), 20))
        kept -= set(gone)
        found = index.nearest(store.vectors, OLD, vectors[0], None)
        assert sorted(one.frame_id for _, one in found) == sorted(kept)


def test_filters_apply_before_the_cut(store, vectors, monkeypatch):
    monkeypatch.setattr(nearest, "_CANDIDATES", (5, 20))
    only_the_last_run = np.arange(7) == 5
    assert set(top(store, vectors[0], 99, has_run=only_the_last_run)) == set(range(481, 501))
    assert top(store, vectors[0], 3, has_run=np.zeros(1, bool)) == {}
    assert max(top(store, vectors[490], 20, has_run=~only_the_last_run)) < 481


def test_another_maker_sees_only_its_own_vectors_and_queues_the_rest(store, vectors):
    assert top(store, vectors[0], 5, NEW) == {}
    store.vectors.put(499, NEW, [vectors[8]])
    store.jobs.require_vectors_of(Stage.VISUAL, store.vectors.register(NEW))
    assert set(top(store, vectors[0], 5, NEW)) == {499}
    assert store.jobs.count_waiting(Backlog(Stage.VISUAL)) == 499
    assert store.jobs.count_for_model(Stage.VISUAL, store.vectors.model_id(OLD)) == 1
    store.jobs.require_vectors_of(Stage.VISUAL, store.vectors.register(OLD))
    assert (store.jobs.take(Backlog(Stage.VISUAL)), store.jobs.count_waiting(Backlog(Stage.VISUAL))) == (
        499,
        1,
    )


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_meaningless_vector_is_refused(store, value):
    add_read_frames(store, [[]])
    with pytest.raises(ValueError, match="finite"):
        store.vectors.put(1, OLD, [np.full(2048, value, np.float32)])


def test_a_first_search_in_a_few_runs_reads_only_their_signs_and_finds_the_same(store, vectors, monkeypatch):
    monkeypatch.setattr(nearest, "_CANDIDATES", (20,))
    warm, cold, has_run = SignIndex(), SignIndex(), mark_runs(np.array([2, 4]))
    warm.follow(store.vectors)
    with mock.patch.object(store.vectors, "all_signs", side_effect=AssertionError):
        found = top(store, vectors[6], 20, index=cold, has_run=has_run)
    assert (len(found), found) == (20, top(store, vectors[6], 20, index=warm, has_run=has_run))
    assert list(top(store, vectors[6], 1, index=cold)) == [7]
    assert top(store, vectors[6], 1, has_run=mark_runs(np.array([], int))) == {}


@pytest.mark.parametrize("runs", [None, [2, 4], [4]])
def test_a_search_that_is_begun_early_finds_the_same_and_may_be_narrowed(store, vectors, runs):
    index, has_run = SignIndex(), runs and mark_runs(np.array(runs))
    index.follow(store.vectors)
    store.vectors.put(350, OLD, [vectors[6]])
    for at_first in (None, has_run):
        found = index.begin(store.vectors, OLD, vectors[6], at_first)(has_run)
        assert {one.frame_id: cosine for cosine, one in islice(found, 9)} == top(
            store, vectors[6], 9, has_run=has_run
        )
