import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModel

from recall import Recall
from recall.embed.script_encoder import BRIDGE, ScriptEncoder
from recall.embed.source import CONFIG, PIECES, SCRIPT_ENCODER, WEIGHTS, locate_encoder
from recall.indexing.backlog import Consumer
from recall.indexing.meaning import MeaningIndexer
from recall.scene import Caption
from recall.settings import MeaningSettings, change_setting, load_settings
from recall.store.jobs import Backlog, Stage
from recall.tokens import is_in_other_script
from tests.support import add_read_frames

SCREENS = {
    "Chinese": ["Sign in", "Images", "您飞往里斯本的航班九点四十分起飞", "Videos"],
    "Russian": ["Взбейте яйца с сахаром и добавьте муку", "Выпекайте тридцать минут"],  # noqa: RUF001
    "Japanese": ["明日は大雪になるでしょう"],
    "English": ["The dentist will see you on Monday about your toothache"],
}


@pytest.fixture
def history(encoder_folder, script_encoder_folder, home, store):
    change_setting(home.settings_file, "visual.model", "off")
    change_setting(home.settings_file, "meaning.model", str(encoder_folder))
    change_setting(home.settings_file, "meaning.other_scripts", str(script_encoder_folder))
    for number, (language, screen) in enumerate(SCREENS.items()):
        add_read_frames(store, [screen], 100 * number, caption=Caption("App", language))
    return Recall(notify=lambda _: None)


def test_the_gist_is_found_within_a_language_and_across_them(history):
    history.index()
    wanted = {
        "plane trip to Portugal": "Chinese",
        "cake recipe": "Russian",
        "winter weather forecast": "Japanese",
        "去葡萄牙的飞机": "Chinese",
        "рецепт торта": "Russian",
        "牙疼看医生": "English",
    }
    assert {query: [hit.title for hit in history.search(query)[:1]] for query in wanted} == {
        query: [language] for query, language in wanted.items()
    }
    assert history.search("plane trip to Portugal")[0].snippet == SCREENS["Chinese"][2]
    assert history.search("жираф") == history.search("giraffe") == []


def test_gibberish_finds_nothing_and_says_why(history):
    history.index()
    for query in ("фывапролдж", "𓀀𓀁"):
        with pytest.warns(UserWarning, match="does not know these words"):
            assert Recall().search(query) == []


def test_english_is_still_searched_once_its_folder_has_gone(history, home, tmp_path):
    history.index()
    change_setting(home.settings_file, "meaning.other_scripts", str(tmp_path / "gone"))
    assert history.search("sore tooth")[0].title == "English"


def test_an_indexer_that_began_without_it_takes_it_up(history, home, store, encoder_folder):
    files = locate_encoder(str(encoder_folder))
    indexer = MeaningIndexer(store, files, load_settings(home.settings_file).meaning)
    consumer = Consumer(store, indexer, Backlog(Stage.MEANING))
    while consumer.index_next():
        pass
    assert history.search("winter weather forecast")[0].title == "Japanese"


def test_without_it_latin_goes_on_and_only_what_it_missed_is_embedded_again(
    history, home, store, script_encoder_folder
):
    history.index()
    change_setting(home.settings_file, "meaning.other_scripts", "nobody/multilingual")
    add_read_frames(store, [["Стоимость ремонта автомобиля"], ["nothing else"]], 900)
    Recall(notify=(notices := []).append).index()
    assert notices[0].startswith("Scripts other than Latin are not indexed by meaning")
    assert any("multilingual model" in note for note in history.status().notes)
    assert (history.search("sore tooth")[0].title, history.search("price of fixing my car")) == (
        "English",
        [],
    )

    change_setting(home.settings_file, "meaning.other_scripts", str(script_encoder_folder))
    history.index(lambda activity, done, total: notices.append((activity, total)))
    assert notices[-1] == ("Indexing meaning", 4)
    assert history.search("price of fixing my car")[0].id == 5


def test_a_model_that_the_bridge_does_not_fit_is_refused(history, home, script_encoder_folder, tmp_path):
    for name in (CONFIG, PIECES):
        shutil.copy(script_encoder_folder / name, tmp_path)
    (tmp_path / WEIGHTS).write_bytes(b"other weights")
    change_setting(home.settings_file, "meaning.other_scripts", str(tmp_path))
    assert any(f"must be a copy of {SCRIPT_ENCODER}" in problem for problem in history.status().problems)


def test_it_is_downloaded_unasked_only_with_the_default_model():
    assert MeaningSettings().script_model == SCRIPT_ENCODER
    assert (
        MeaningSettings(model="my/own").script_model
        == MeaningSettings(other_scripts="off").script_model
        == ""
    )


def test_it_computes_what_stock_transformers_does(script_encoder_folder):
    ours, stock = (
        ScriptEncoder(script_encoder_folder / WEIGHTS, 128),
        AutoModel.from_pretrained(script_encoder_folder),
    )
    # The ids are those of the model's own tokenizer.json. The hieroglyph is unknown to it.
    for text, ids in {
        "甘肃首个地震宝宝, Bing": [0, 6, 178512, 6342, 3294, 46989, 65953, 4, 73751, 2],
        "Счёт от  стоматолога 𓀀": [0, 589, 96732, 183, 196530, 59, 6, 3, 2],
    }.items():
        with torch.inference_mode():
            expected = stock(torch.tensor([ids])).last_hidden_state[0].mean(dim=0).numpy()
        assert ours.pooled(text) @ expected / np.linalg.norm(expected) > 0.99999
    assert np.isfinite(ours.embed("字" * 5000)).all()


def test_the_bridge_keeps_angles():
    rotation = np.load(BRIDGE)["rotation"].astype(np.float32)
    np.testing.assert_allclose(rotation @ rotation.T, np.eye(384), atol=1e-3)


@pytest.mark.parametrize(
    ("text", "is_other"),
    [
        ("Crème brûlée — Tiếng Việt", False),
        ("ＦＵＬＬ ﬁle 𝐛𝐨𝐥𝐝", False),  # noqa: RUF001
        ("the angle θ of a triangle", False),
        ("12 → 34", False),
        ("用 Python 写一个网络爬虫", True),
        ("Привет, John", True),
        ("مرحبا", True),
    ],
)
def test_which_text_is_in_another_script(text, is_other):
    assert is_in_other_script(text) == is_other
