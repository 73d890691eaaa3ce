import numpy as np
import pytest
from make_model import make_config
from torch.utils.flop_counter import FlopCounterMode

from recall.embed import Engine
from recall.embed.config import ModelConfig
from recall.embed.kernels import Kernels
from recall.embed.source import ModelFiles
from recall.embed.work import language_macs, vision_macs
from tests.support import busy_picture


def test_a_whole_frame_costs_the_published_figure_less_the_unpooled_rows():
    config = ModelConfig.model_validate(make_config("full"))
    rows = np.ones(902, bool)
    counted = vision_macs(config.vision_config, 880, 880) + language_macs(config.text_config, rows, rows)
    last_layer_saving = 901 * (2048 * 2048 + 3 * 2048 * 6144) + 2 * 2048 * sum(range(902))
    assert counted + last_layer_saving == pytest.approx(3.081e12, abs=0.001e12)


def test_the_count_is_what_the_kernels_were_asked_for(tiny_model, engine):
    class Counting(Kernels):
        attention_macs = 0

        def attend(self, queries, keys, values, mask):
            pairs = queries.shape[1] * keys.shape[1] if mask is None else int((mask == 0).sum())
            self.attention_macs += 2 * pairs * queries.shape[0] * queries.shape[2]
            return queries

    kernels = Counting(engine.kernels.device, engine.kernels.dtype)
    stream, frame = Engine(ModelFiles(tiny_model), kernels).stream(), busy_picture(0)
    for kind in ("refresh", "update"):
        kernels.attention_macs = 0
        with FlopCounterMode(display=False) as counter:
            stream.embed(frame)
        assert (stream.work.kind, stream.work.macs) == (
            kind,
            counter.get_total_flops() // 2 + kernels.attention_macs,
        )
        frame.paste("red", (100, 100, 150, 120))
