import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recall.search.bitplanes import BitPlanes, Vote

votes = st.lists(st.builds(Vote, st.integers(0, 127), st.booleans(), st.sampled_from([0, 1, 3])), max_size=80)


@given(
    batches=st.lists(st.integers(1, 700), max_size=4),
    votes=votes,
    share=st.sampled_from([0, 0.003, 0.5, 1]),
    count=st.integers(1, 300),
    seed=st.integers(0, 99),
)
def test_the_highest_rows_are_those_of_plain_sums_with_the_last_of_equals(
    monkeypatch, batches, votes, share, count, seed
):
    monkeypatch.setattr("recall.search.bitplanes._WORDS_AT_ONCE", 7)
    rng, planes = np.random.default_rng(seed), BitPlanes(128, sum(batches))
    bits, takes_part = rng.random((sum(batches), 128)) < 0.5, rng.random(sum(batches)) < share
    for size in batches:
        planes.extend(np.packbits(bits[planes.row_count :][:size], axis=1))
    sums = sum(((bits[:, one.column] == one.wanted) << one.digit for one in votes), np.zeros(len(bits), int))
    expected = sorted(np.flatnonzero(takes_part), key=lambda row: (sums[row], row))[-count:]
    assert sorted(planes.score(votes, takes_part).highest(count)) == sorted(expected)
