import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recall import Recall, RecallError
from recall.filters import Filter
from recall.indexing.reel import MAX_RUN_FRAMES
from recall.scene import Caption
from recall.search import bounds, matching, words
from recall.search.postings import Postings
from recall.search.query import literal
from recall.search.scope import Scope
from tests.support import add_read_frames, at


def test_words_on_different_lines_match_only_while_both_are_shown(store, search):
    add_read_frames(
        store, [["dentist"], ["dentist", "your invoice"], ["dentist", "your invoice"], ["invoice"]]
    )
    [hit] = search("invoice dentist")
    assert (hit.id, hit.start, hit.end, hit.routes) == (2, at(2), at(6), ["words"])
    assert set(hit.snippet.split(" … ")) == {"dentist", "your invoice"}


def test_two_monitors_are_two_screens(store, search):
    add_read_frames(store, [["dentist"]], monitor="left")
    add_read_frames(store, [["invoice"]], monitor="right")
    assert search("invoice dentist") == []


def test_a_long_stay_is_one_hit_across_runs(store, search):
    add_read_frames(store, [["recipe"]] * (MAX_RUN_FRAMES + 5))
    assert [(hit.start, hit.end) for hit in search("recipe")] == [(at(0), at(2 * MAX_RUN_FRAMES + 10))]


def test_closer_matches_come_first_then_newer_ones(store, search):
    best_first = [
        ["red panda"],
        ["so red", "panda too"],
        ["red pandas are"],
        ["red a", "panda"],
        ["panda is red"],
        ["that panda", "is red"],
        ["red two", "x", "y", "panda two"],
    ]
    for number, screen in enumerate([*best_first, ["red one", "x", "y", "panda one"]]):
        add_read_frames(store, [screen], start=100 * number)
    assert [hit.id for hit in search("red panda")] == [1, 2, 3, 4, 5, 6, 8, 7]
    assert [hit.id for hit in search('"red panda"')] == [1]
    assert len(search("red panda", limit=2)) == 2


@pytest.mark.parametrize("typed", ["are attributes that", "are atributes that", "there are atributes"])
def test_the_order_of_small_words_counts_even_with_a_slip_and_many_newer_matches(store, search, typed):
    add_read_frames(store, [["there are attributes that nobody reads"]])
    for run in range(1, 30):
        add_read_frames(store, [[f"that attributes {run} are there"]], 100 * run)
    assert search(typed, limit=3)[0].id == 1


def test_neighbouring_lines_beat_many_newer_screens_with_the_words_far_apart(store, search):
    add_read_frames(store, [["the dentist", "sent an invoice"]])
    for run in range(1, 30):
        add_read_frames(
            store, [[f"dentist {run}", *(f"{one} {run}" for one in "xyz"), f"invoice {run}"]], 100 * run
        )
    assert search("invoice dentist", limit=3)[0].id == 1


@pytest.mark.parametrize(
    ("shown", "typed"),
    [
        ("Total: $61.66", "$61.66"),
        ("error-code 7", "ERROR-CODE"),
        ("Café Zürich", "cafe zurich"),
        ("call parse_terms(text)", "parse_terms("),
        ("这是牙医的发票号码", "发票"),
        ("this AND that", "AND"),
        ('say "hi" NEAR me*', 'NEAR "hi me*'),
        ("marmalade", "marma"),
        ("call getUserById(7)", "userbyid"),
        ("https://example.org/watch?v=dQw4w9", "example.org/watch"),
        ("order 00482137", "48213"),
        ("PS> Test-Path", "test-pa"),
        ("PDF/A (ISO19005)", "iso-19005"),
        ("long term liabilities", "liabilites"),
        ("the recipe", "recipie"),
        ("accommodation", "acomodation"),
        ("the harbour", "habrour"),
        ("INV0ICE N0. 1O24", "invoice 1024"),
        ("a lantem", "lantern"),
        ("Straße in Łódź", "strasse lodz"),
        ("ＦＵＬＬ ﬁle", "full file"),  # noqa: RUF001
        ("東京タワーの写真", "タワー"),
        ("ใบแจ้งหนี้ทันตแพทย์", "แจ้งหนี้"),
        ("दंत चिकित्सक का बिल", "चिकित्सक"),
        ("Счёт от стоматолога", "стомотолога"),
        ("$ rm -rf build", "rm -rf"),
        ("USA Today: news", "usa today"),
        ("Last-minute flights", "last minute flights"),
        ("Java™ runtime", '"java runtime"'),
        ("1,024 files", "1024"),
        ("March Madness 2048", "march madness"),
        ("dentist invoice", "when did I see the dentist invoice?"),
    ],
)
def test_text_is_found_as_people_type_it(store, search, shown, typed):
    add_read_frames(store, [[shown], ["something else 票发"]])
    assert [(hit.snippet, hit.end) for hit in search(typed)] == [(shown, at(2))]


def test_filters(store, search):
    add_read_frames(store, [["report"]] * 3, caption=Caption("Éditeur", "a"))
    add_read_frames(store, [["report"]], start=86_400, caption=Caption("Firefox", "b"))
    assert [hit.title for hit in search("report", app="édit")] == ["a"]
    assert [hit.title for hit in search("report", since=at(100))] == ["b"]
    assert [(hit.id, hit.end) for hit in search("report", since=at(3), until=at(3))] == [(2, at(4))]
    with pytest.raises(RecallError, match="since comes after until"):
        search("report", since=at(1), until=at(0))


@given(st.text(st.characters(), max_size=40) | st.text("\"'*():^-+{}\0 ab", max_size=12))
def test_no_query_is_a_syntax_error(store, search, text):
    assert search(f"absent {text}", app=text) == []


def test_the_length_limit(store, search):
    add_read_frames(store, [["ab"]])
    assert search("ab " * 333 + "-")
    with pytest.raises(RecallError, match="limit is 1,000"):
        search("a" * 1001)


starts = itertools.count(step=1000)
some_words = st.lists(st.sampled_from(["ant", "bee", "cow"]), min_size=1, max_size=3)


@given(
    st.lists(st.lists(some_words.map(" ".join), max_size=3), max_size=8),
    some_words,
    st.sampled_from([1, 3, 999]),
)
def test_hits_are_the_longest_stretches_that_show_every_word(
    store, search, monkeypatch, screens, wanted, most
):
    for name in ("_NEWEST_LINES", "_MOST_IF_WHOLE"):
        monkeypatch.setattr(matching, name, most)
    monkeypatch.setattr(words, "_FIRST_BATCH", most)
    monkeypatch.setattr(bounds, "_MOST_LINES_COMPARED", most)
    start = next(starts)
    add_read_frames(store, screens, start)
    shows_all = [set(wanted) <= set(" ".join(screen).split()) for screen in screens]
    expected = []
    for matches, group in itertools.groupby(range(len(screens)), shows_all.__getitem__):
        numbers = list(group)
        if matches:
            expected.append((at(start + 2 * numbers[0]), at(start + 2 * numbers[-1] + 2)))
    hits = search(" ".join(f'"{word}"' for word in wanted), since=at(start))
    assert sorted((one.start, one.end) for hit in hits for one in [hit, *hit.also]) == expected


@given(st.lists(st.lists(some_words.map(" ".join), max_size=2), min_size=1, max_size=9), st.integers(1, 9))
def test_postings_give_each_run_its_matches_however_few_are_fetched_at_once(store, screens, enough):
    start = next(starts)
    for number, screen in enumerate(screens):
        add_read_frames(store, [screen], start + 10 * number)
    scope = Scope(store, literal("ant", Filter().during(at(start), None)))
    found = Postings(store.lexicon, '"ant"', scope, expected=10**6)
    for fresh in (True, False):
        found.fetch(fresh, enough)
    for run_id, may_be_there in zip(
        scope.runs.tolist(), found.may_be_in(True) | found.may_be_in(False), strict=True
    ):
        holding = [line.id for line in store.words.of_run(run_id) if "ant" in line.text]
        assert sorted(found.lines_in([run_id])) == sorted(holding)
        assert may_be_there or not holding


@pytest.mark.parametrize("typed", ["xqzvkw", "48214", '"marma"', "make cake lake", "%*?"])
def test_near_misses_and_nonsense_find_nothing(store, search, typed):
    add_read_frames(store, [["order 48213 of marmalade"], ["take"]])
    assert search(typed) == []


def test_a_word_that_is_there_is_not_taken_for_a_slip(store, search):
    for number, text in enumerate(["cake", "make", "cakes", "pancake"]):
        add_read_frames(store, [[text]], start=100 * number)
    assert [hit.snippet for hit in search("cake")] == ["cake", "cakes", "pancake"]


def test_most_of_a_long_query_will_do_if_nothing_shows_all_of_it(store, search):
    add_read_frames(store, [["dentist invoice", "from Harbour Road"]])
    assert len(search("dentist invoice harbour overdue")) == 1
    assert search('dentist invoice harbour "overdue"') == []


def test_an_excluded_word_takes_out_the_frames_that_show_it(store, search):
    add_read_frames(store, [["python"], ["python", "a snake"], ["python", "a snake"], ["python", "x y"]])
    found = search("python -snake")
    assert sorted((hit.start, hit.end) for hit in found) == [(at(0), at(2)), (at(6), at(8))]
    assert [hit.end for hit in search('python -snake -"x y"')] == [at(2)]


def test_app_and_title_name_the_window_that_shows_the_words(store, search):
    add_read_frames(store, [["report"]], caption=Caption("Firefox", "Sales Q3"))
    add_read_frames(store, [["report"]], start=100, caption=Caption("Mail", "Sales"))
    assert [hit.app for hit in search("report app:FIRE")] == ["Firefox"]
    assert [hit.app for hit in search('title:"sales q3" report')] == ["Firefox"]
    assert search("report app:mail title:q3") == []


def test_other_sightings_of_a_page_are_grouped_with_the_newest(store, search):
    for start, title in enumerate(["Jam", "Jam", "Toast", "Jam"]):
        add_read_frames(store, [["how to make marmalade"]], 100 * start, caption=Caption("Firefox", title))
    assert [(hit.id, [one.id for one in hit.also]) for hit in search("marmalade")] == [(4, [2, 1]), (3, [])]


def test_a_hit_has_its_matches_marked_and_boxed_on_its_frame(store, search):
    long = "lorem ipsum " * 30 + "Crème Marmalade"
    add_read_frames(store, [["above", long, "below"]])
    [hit] = search("marmelade creme")
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["Crème", "Marmalade"]
    assert (len(hit.snippet) < 100, hit.boxes) == (True, [(0, 20, 100, 20)])


@pytest.mark.parametrize("runs", [4, 60])
def test_a_menu_that_is_always_there_does_not_crowd_out_content(store, search, runs):
    for run in range(runs):
        text = "export your bookmarks to a file" if run == 1 else f"page {run}"
        add_read_frames(store, [["Bookmarks", text]], 100 * run, caption=Caption("Firefox", f"page {run}"))
    assert search("bookmarks", limit=3)[0].id == 2


def test_a_common_word_is_not_looked_for_in_every_run_but_a_filter_reaches_the_oldest(
    store, search, monkeypatch
):
    for run in range(40):
        add_read_frames(store, [[f"the story of number {run}"]], 100 * run)
    looked, look_into = set(), words.WordSearch._look_into
    monkeypatch.setattr(
        words.WordSearch, "_look_into", lambda self, run: looked.add(run) or look_into(self, run)
    )
    assert [hit.id for hit in search("the", limit=3)] == [40, 39, 38]
    assert len(looked) < 6
    assert [hit.id for hit in search("the", limit=1, until=at(50))] == [1]


def test_a_span_ends_where_it_did_even_once_its_line_is_familiar(store, search):
    add_read_frames(store, [["Zebra"]] * (5 * MAX_RUN_FRAMES))
    assert search("zebra", limit=1)[0].end == at(10 * MAX_RUN_FRAMES)


def test_giving_up_is_never_silent(store, home, search, monkeypatch):
    monkeypatch.setattr(words, "MOST_RUNS", 5)
    for run in range(12):
        add_read_frames(
            store, [["all is well with kubernetes"]], 100 * run, caption=Caption("A", "dashboard")
        )
    with pytest.warns(UserWarning, match="older times were not searched"):
        Recall().search("kubernetes", limit=2)


def test_a_filter_reaches_a_variant_that_is_rare_elsewhere(store, search):
    add_read_frames(store, [[f"{number}48213" for number in range(12)]] * 2)
    add_read_frames(store, [["ZX99948213"]], 100, caption=Caption("Shop", "Café Straße"))
    for filters in ("app:shop,", "title:cafe title:strasse"):
        assert [hit.id for hit in search(f"48213 {filters}")] == [3]
    assert search("zx999 -app:shop") == []


def test_a_quoted_phrase_is_required_however_long_the_query(store, search):
    rare = " ".join(f"rare{number}" for number in range(12))
    add_read_frames(store, [[rare], ["the phrase", "a phrase the phrase"]])
    assert search(f'{rare} "the phrase"') == []


def test_a_sentence_without_spaces_is_no_menu_label(store):
    for run in range(5):
        add_read_frames(store, [["请在周五之前把牙医的发票提交给财务部门", "文件"]], 100 * run)
    assert [len(line.text) > 2 for line in store.words.new_on(store.frames.get(5))] == [True]


def test_a_span_starts_where_it_did_however_few_hits_are_wanted(store, search):
    add_read_frames(store, [["recipe"]] * (2 * MAX_RUN_FRAMES + 5))
    assert search("recipe", limit=1)[0].start == at(0)
