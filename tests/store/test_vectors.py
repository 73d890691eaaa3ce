import numpy as np
import pytest

from recall.store.frames import Filter
from recall.store.jobs import Backlog, Stage
from recall.store.vectors import Maker
from recall.times import to_ms
from tests.support import add_read_frames, at

OLD, NEW = Maker("old"), Maker("old", adapter="lora")


@pytest.fixture
def vectors(store):
    vectors = np.random.default_rng(0).standard_normal((50, 2048), np.float32)
    for frame_id, vector in zip(add_read_frames(store, [[]] * 50), vectors, strict=True):
        store.vectors.put(frame_id, OLD, vector)
        store.jobs.finish(Stage.VISUAL, frame_id)
    return vectors


def test_scores_are_the_cosines_of_the_stored_prefix(store, vectors):
    query = vectors[6] + vectors[20]
    found = store.vectors.nearest(OLD, query, 2, Filter())
    exact = (
        vectors[6, :1024] @ query[:1024] / np.linalg.norm(vectors[6, :1024]) / np.linalg.norm(query[:1024])
    )
    assert set(found) == {7, 21}
    assert found[7][0] == pytest.approx(exact, abs=1e-3)


def test_filters_apply_before_the_cut(store, vectors):
    within = Filter(since_ms=to_ms(at(95)))
    assert set(store.vectors.nearest(OLD, vectors[0], 3, within)) == {48, 49, 50}
    assert store.vectors.nearest(OLD, vectors[0], 3, Filter(app="none")) == {}


def test_another_maker_sees_only_its_own_vectors_and_queues_the_rest(store, vectors):
    assert store.vectors.nearest(NEW, vectors[0], 5, Filter()) == {}
    store.vectors.put(9, NEW, vectors[8])
    store.vectors.adopt(NEW)
    assert set(store.vectors.nearest(NEW, vectors[0], 5, Filter())) == {9}
    assert store.jobs.count_waiting(Backlog(Stage.VISUAL)) == 49
    store.vectors.adopt(OLD)
    assert (store.jobs.take(Backlog(Stage.VISUAL)), store.jobs.count_waiting(Backlog(Stage.VISUAL))) == (9, 1)


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_meaningless_vector_is_refused(store, vectors, value):
    with pytest.raises(ValueError, match="finite"):
        store.vectors.put(1, OLD, np.full(2048, value, np.float32))
