#!/usr/bin/env python3
# mypy: disable-error-code="import-not-found, import-untyped"
"""Imports four pretrained models, checks them against ONNX Runtime on real inputs, and times both.

    pretrained.py fetch FOLDER --image PHOTO --audio SPEECH.wav    needs torch, timm, transformers and onnx
    pretrained.py compare FOLDER build/baton [NAME...]             needs onnxruntime

The models come from the Hugging Face hub: Xenova/all-MiniLM-L6-v2, timm/resnet18.a1_in1k,
distilbert/distilgpt2 and the encoder of Xenova/whisper-tiny.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
import wave
from pathlib import Path

import numpy as np

NAMES = ["minilm", "resnet18", "distilgpt2", "whisper_encoder"]
TEXT = (
    "A compiler reads a program, checks that its types agree, and writes code that a processor can run. "
    "When the program is a neural network, nearly all of the time goes to a few kinds of matrix product, "
    "so the compiler lays out the weights for them and keeps everything else from getting in the way."
)
TOLERANCE = 1e-3


def read_speech(path: Path, rate: int) -> np.ndarray:
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")[:: file.getnchannels()] / 32768
        return np.interp(
            np.arange(0, len(samples), file.getframerate() / rate), np.arange(len(samples)), samples
        )


def fetch(options: argparse.Namespace) -> int:
    import timm
    import torch
    import transformers
    from huggingface_hub import hf_hub_download
    from PIL import Image

    folder: Path = options.folder
    folder.mkdir(parents=True, exist_ok=True)

    def export(name: str, model: torch.nn.Module, inputs: dict[str, torch.Tensor], **more: object) -> None:
        path = str(folder / f"{name}.onnx")
        torch.onnx.export(
            model.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            opset_version=17,
            dynamo=False,
            **more,
        )
        np.savez(folder / f"{name}.npz", **inputs)

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "minilm.onnx")
    np.savez(
        folder / "minilm.npz",
        **transformers.AutoTokenizer.from_pretrained("Xenova/all-MiniLM-L6-v2")(TEXT, return_tensors="np"),
    )

    shutil.copyfile(
        hf_hub_download("Xenova/whisper-tiny", "onnx/encoder_model.onnx"), folder / "whisper_encoder.onnx"
    )
    features = transformers.WhisperFeatureExtractor()(
        read_speech(options.audio, 16000), sampling_rate=16000, return_tensors="np"
    )
    np.savez(folder / "whisper_encoder.npz", **features)

    resnet = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True)
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(resnet))
    export("resnet18", resnet, {"image": prepare(Image.open(options.image).convert("RGB"))[None]})

    gpt = transformers.AutoModelForCausalLM.from_pretrained(
        "distilbert/distilgpt2", attn_implementation="eager", use_cache=False
    )
    tokens = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")(TEXT, return_tensors="pt")
    export("distilgpt2", gpt, {"input_ids": tokens["input_ids"]}, dynamic_axes={"input_ids": {1: "sequence"}})
    return 0


def run_peer(
    model: Path, inputs: dict[str, np.ndarray], options: argparse.Namespace
) -> tuple[np.ndarray, float]:
    """ONNX Runtime's first output and its median time in milliseconds."""
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    session = onnxruntime.InferenceSession(model, settings)
    output, times = session.run(None, inputs)[0], []
    for _ in range(options.runs):
        start = time.perf_counter()
        session.run(None, inputs)
        times.append(1000 * (time.perf_counter() - start))
    return output, statistics.median(times)


def compare(options: argparse.Namespace) -> int:
    def baton(*words: object) -> str:
        return subprocess.run(
            [options.baton, *map(str, words)], stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    print("| Model | Shapes | Largest error | Baton, ms | ONNX Runtime, ms |\n|---|---|---|---|---|")
    worst = 0.0
    for name in options.names or NAMES:
        stem = options.folder / name
        inputs = dict(np.load(f"{stem}.npz"))
        want, peer_time = run_peer(Path(f"{stem}.onnx"), inputs, options)
        fixed = [f"--shape={key}={','.join(map(str, value.shape))}" for key, value in inputs.items()]
        for label, program, shapes in (("fixed", f"{stem}_fixed.relay", fixed), ("`?`", f"{stem}.relay", [])):
            baton("import", f"{stem}.onnx", "-o", program, *shapes)
            if not shapes and "?" not in Path(program).read_text():
                continue
            baton("compile", program, "-o", f"{program}.so")
            common = [f"{program}.so", "--inputs", f"{stem}.npz", "--threads", options.threads]
            baton("run", *common, "--output", f"{stem}.out.npz")
            error = float(np.abs(np.load(f"{stem}.out.npz")["output_0"] - want).max() / np.abs(want).max())
            own_time = json.loads(baton("bench", *common, "--runs", options.runs, "--output-format", "json"))[
                "median_ms"
            ]
            print(f"| {name} | {label} | {error:.0e} | {own_time:.1f} | {peer_time:.1f} |", flush=True)
            worst = float(np.maximum(worst, error))
    return 0 if worst <= TOLERANCE else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    steps = parser.add_subparsers(required=True)
    fetching, comparing = steps.add_parser("fetch"), steps.add_parser("compare")
    for step, action in ((fetching, fetch), (comparing, compare)):
        step.add_argument("folder", type=Path)
        step.set_defaults(action=action)
    fetching.add_argument("--image", type=Path, required=True)
    fetching.add_argument("--audio", type=Path, required=True, help="16-bit PCM")
    comparing.add_argument("baton")
    comparing.add_argument("names", nargs="*")
    comparing.add_argument("--threads", type=int, default=2)
    comparing.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    return int(options.action(options))


if __name__ == "__main__":
    sys.exit(main())
