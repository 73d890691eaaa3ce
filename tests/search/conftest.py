import pytest

from recall import Recall
from recall.settings import change_setting


@pytest.fixture
def search(home):
    change_setting(home.settings_file, "visual.model", "off")
    return Recall(notify=lambda _: None).search
