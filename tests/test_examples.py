import re
from datetime import datetime, timedelta
from pathlib import Path

from recall.embed.source import DEFAULT_MODEL
from recall.settings import change_setting
from tests.support import text_picture


def test_the_examples_in_the_api_page_run(home, tiny_model, tmp_path, monkeypatch, capsys):
    examples = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8"), re.DOTALL
    )
    change_setting(home.settings_file, "visual.model", str(tiny_model))
    monkeypatch.chdir(tmp_path)
    Path("screenshots").mkdir()
    text_picture("invoice from the dentist").save(
        f"screenshots/{datetime.now() - timedelta(hours=1):%Y-%m-%d_%H-%M-%S}.png"
    )
    for example in examples:
        exec(example.replace(f'"{DEFAULT_MODEL}"', repr(str(tiny_model))), {})
    assert capsys.readouterr().out.count("invoice from the dentist") == 2
    assert all(Path(name).exists() for name in ("moment.png", "recall.backup", "invoices/frames.jsonl"))
