"""The benchmark's networks in float16 and at other batch sizes, made from their text and weight recipes."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

MODELS = ["resnet50", "mobilenet_v2", "bert_base"]
SETTINGS = [("float32", 1), ("float16", 1), ("float16", 32)]


@dataclass(frozen=True)
class Variant:
    model: str
    dtype: str
    batch: int
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.model}-{self.dtype}-{self.batch}"

    @property
    def program(self) -> Path:
        return self.folder / f"{self.name}.relay"

    @property
    def params(self) -> Path:
        return self.folder / f"{self.model}-{self.dtype}.params.npz"

    @property
    def inputs(self) -> Path:
        return self.folder / f"{self.name}.inputs.npz"


def retyped(text: str, dtype: str, batch: int) -> str:
    """The program without its type comments, for another element type and batch size."""
    code, marker, metadata = text.partition("#[metadata]")
    code = re.sub(r" ?/\*.*?\*/", "", code)
    code = re.sub(r"(%input: Tensor\[\(|newshape=\[|\) -> Tensor\[\()1,", rf"\g<1>{batch},", code)
    if dtype != "float32":
        code = re.sub(r"(?<=[( ])([\d.e+-]+)f(?=[,)])", rf'cast(\1f, dtype="{dtype}")', code)
        code = re.sub(r"(add\(%\d+, )(meta\[relay\.Constant\]\[\d+\])", rf'\1cast(\2, dtype="{dtype}")', code)
        code = code.replace("float32", dtype)
    return code + marker + metadata


def draw(random: np.random.Generator, recipe: dict[str, Any], shape: list[int], dtype: str) -> NDArray[Any]:
    if recipe["dtype"] == "int64":
        return random.integers(int(recipe["min"]), int(recipe["max"]), shape)
    values = random.standard_normal(shape, dtype=np.float32) * recipe["std"] + recipe["mean"]
    clipped: NDArray[Any] = values.clip(recipe["min"], recipe["max"]).astype(dtype)
    return clipped


def write_program(variant: Variant, models: Path) -> None:
    """Writes the text and the input, whose values are the same in every type but for rounding."""
    source = models / f"{variant.model}.relay"
    variant.program.write_text(retyped(source.read_text(), variant.dtype, variant.batch))
    recipe = json.loads(source.with_suffix(".json").read_text())["input"]
    shape = [variant.batch, *recipe["shape"][1:]]
    np.savez(variant.inputs, input=draw(np.random.default_rng(1), recipe, shape, variant.dtype))


def write_weights(variant: Variant, models: Path) -> None:
    random = np.random.default_rng(0)
    recipes = json.loads((models / f"{variant.model}.json").read_text())["weights"].values()
    weights: dict[str, Any] = {
        recipe["printed_as"]: draw(random, recipe, recipe["shape"], variant.dtype)
        for recipe in recipes
        if "printed_as" in recipe
    }
    np.savez(variant.params, **weights)
