"""Times the networks of run.py after ONNX Runtime's quantisers, and prints a Markdown table.

    python3 bench/cpu/quantized.py build/baton [NAME...] [--threads 2] [--no-openvino]

Needs numpy, onnx, onnx-ir and onnxruntime.
"""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import run
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, data: np.ndarray) -> None:
        self.inputs = iter([{"input": data}])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def static(model: Path, data: np.ndarray) -> None:
    """QDQ, with the types that ONNX Runtime runs fastest on x86."""
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(model, model, Calibration(data), per_channel=True, activation_type=unsigned)


def dynamic(model: Path, _data: np.ndarray) -> None:
    quantization.quantize_dynamic(model, model)


def in_blocks(model: Path, accuracy_level: int) -> None:
    quantizer = MatMulNBitsQuantizer(
        onnx.load(model), block_size=32, is_symmetric=True, accuracy_level=accuracy_level
    )
    quantizer.process()
    onnx.save(quantizer.model.model, model)


def four_bits(model: Path, _data: np.ndarray) -> None:
    in_blocks(model, accuracy_level=0)


def four_bits_by_int8(model: Path, _data: np.ndarray) -> None:
    in_blocks(model, accuracy_level=4)


NETWORKS = {
    **run.CASES,
    "minilm_9_tokens": replace(run.CASES["minilm_open_length"], shape=(1, 9, 384)),
}
CONVERSIONS = [
    (
        static,
        ["resnet18", "resnet50", "mobilenet_v2", "efficientnet_b0", "squeezenet", "densenet121", "vit_small"],
    ),
    (dynamic, ["minilm_open_length", "vit_small", "lstm"]),
    (four_bits, ["minilm_9_tokens", "minilm_open_length"]),
    (four_bits_by_int8, ["minilm_9_tokens", "minilm_open_length"]),
]
CASES = {
    f"{name}_{convert.__name__}": replace(NETWORKS[name], convert=convert)
    for convert, names in CONVERSIONS
    for name in names
}

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    run.main(CASES, __doc__)
