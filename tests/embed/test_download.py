import os
import shutil
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, file_download
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from recall.embed import Engine
from recall.embed.download import reporting_bar
from recall.embed.source import ModelFiles, ModelSource
from recall.errors import ModelError

NAMED = ModelSource("Org/Name")


@pytest.fixture
def cache(hub, tmp_path, monkeypatch):
    """The client read the environment when it was imported, so its constants are pointed at the stand-in."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    return tmp_path / "cache/models--Org--Name"


def test_a_hub_model_is_fetched_once_and_what_a_killed_download_left_is_removed(cache, hub):
    (cache / "blobs").mkdir(parents=True)
    (leftover := cache / "blobs/abc.123.incomplete").touch()
    os.utime(leftover, (0, 0))
    assert NAMED.locate() is None
    assert Engine.load("Org/Name", "cpu").embed_text("chart").shape == (128,)
    assert not leftover.exists()
    hub.paths.clear()
    assert NAMED.fetch().fingerprints == ModelFiles(hub.folder).fingerprints
    assert hub.paths == []


@pytest.mark.parametrize("setting", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_a_timeout_that_is_meant_as_none_does_no_harm(cache, hub, monkeypatch, setting):
    monkeypatch.setattr(constants, setting, 10**10)
    assert NAMED.fetch().fingerprints == ModelFiles(hub.folder).fingerprints


def test_a_download_that_breaks_off_is_named_and_the_next_one_is_whole(cache, hub, monkeypatch):
    monkeypatch.setattr(file_download.time, "sleep", lambda _: None)  # between the client's own tries
    hub.breaks_off = True
    with pytest.raises(ModelError, match="the transfer broke off"):
        NAMED.fetch()
    assert NAMED.locate() is None
    hub.breaks_off = False
    assert NAMED.fetch().fingerprints == ModelFiles(hub.folder).fingerprints


def test_a_model_that_would_fill_the_disk_is_refused_with_the_figures(cache, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=520_000_000))
    with pytest.raises(ModelError, match=r"it needs 54\d\.\d MB in .*, which has 520.0 MB"):
        NAMED.fetch()


def test_a_model_that_cannot_fit_in_memory_is_refused_before_its_weights_are_asked_for(cache, hub):
    with pytest.raises(
        ModelError, match=r"needs 7\d\d\.\d MB of memory at the least, and its limit is 500.0 MB"
    ):
        Engine.load("Org/Name", memory_limit=500_000_000)
    assert {path.rpartition("/")[2] for path in hub.paths} == {"config.json"}


def test_an_adapter_comes_from_the_hub_too(cache, hub, tiny_model, tmp_path):
    hub.folder = tmp_path
    for name in ("adapter_config.json", "adapter_model.safetensors"):
        (tmp_path / name).write_text(name)
    named = ModelSource(str(tiny_model), query_adapter="Org/Name")
    assert named.locate() is None
    assert named.fetch() == named.locate()
    assert (named.locate().frame_adapter, named.locate().query_adapter.read_text()) == (None, name)


def test_xet_progress_moves_while_nothing_has_been_written(tmp_path):
    seen = []
    bar = reporting_bar(tmp_path, lambda done, total: seen.append(done))
    rates = {"total_bytes_completion_rate": 1, "total_transfer_bytes_completion_rate": 1, "total_bytes": 100}
    with XetDownloadProgressReporter(
        reconstruction_desc="", total=100, log_level=0, tqdm_class=bar
    ) as reporter:
        for received, written in [(30, 0), (60, 50), (70, 100)]:
            report = SimpleNamespace(
                total_transfer_bytes_completed=received, total_bytes_completed=written, **rates
            )
            reporter.update_progress(report)
    assert list(dict.fromkeys(seen)) == [0, 30, 50, 60, 100]
