"""The parts of a checkpoint's config.json that the forward pass needs."""

from pathlib import Path
from typing import Literal, Self

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from recall.errors import ModelError


class VisionConfig(BaseModel):
    depth: int
    hidden_size: int
    intermediate_size: int
    num_heads: int
    out_hidden_size: int
    num_position_embeddings: int
    deepstack_visual_indexes: list[int]
    hidden_act: Literal["gelu_pytorch_tanh"]
    patch_size: Literal[16]
    spatial_merge_size: Literal[2]
    temporal_patch_size: Literal[2]

    @property
    def head_dim(self) -> int:
        return self.hidden_size // self.num_heads


class TextConfig(BaseModel):
    num_hidden_layers: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_key_value_heads: int
    head_dim: int
    vocab_size: int
    rms_norm_eps: float
    # Each has one place in a file saved by transformers 4, and another in one saved by transformers 5.
    rope_theta: float = Field(
        validation_alias=AliasChoices("rope_theta", AliasPath("rope_parameters", "rope_theta"))
    )
    mrope_section: tuple[int, int, int] = Field(
        validation_alias=AliasChoices(
            AliasPath("rope_scaling", "mrope_section"), AliasPath("rope_parameters", "mrope_section")
        )
    )


class ModelConfig(BaseModel):
    model_type: Literal["qwen3_vl"]
    vision_config: VisionConfig
    text_config: TextConfig

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the file"
            raise ModelError(
                f"{path} does not describe a Qwen3-VL model ({where}: {first['msg']})."
            ) from None
