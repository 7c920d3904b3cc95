"""Continues a text with a language model in ONNX, always taking the likeliest token.

    python generate.py model.onnx tokenizer.json "The capital of France is"

Needs the package `tokenizers`. The model may come from PyTorch's exporter or from ONNX Runtime's GenAI builder.
"""

import argparse
from collections.abc import Iterator

import numpy as np

import baton


def generate(model: baton.CompiledFunction, prompt: list[int], count: int) -> Iterator[int]:
    """The model keeps its cache between calls, so each call gets only the tokens that are new."""
    model.reset_state()
    new, seen = prompt, 0
    for _ in range(count):
        total = seen + len(new)
        inputs = {
            "input_ids": np.array([new]),
            "attention_mask": np.ones((1, total), "int64"),
            "position_ids": np.arange(seen, total)[None],
        }
        logits = model(**{name: inputs[name] for name in model.inputs})
        new, seen = [int(logits[0, -1].argmax())], total
        yield new[0]


def main() -> None:
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("model", "tokenizer", "prompt"):
        parser.add_argument(name)
    parser.add_argument("--tokens", type=int, default=40)
    options = parser.parse_args()

    module, weights = baton.from_onnx(options.model)
    model = baton.compile(module, params=weights, state="past_key_values.*")
    tokenizer = Tokenizer.from_file(options.tokenizer)
    tokens = list(generate(model, tokenizer.encode(options.prompt).ids, options.tokens))
    print(options.prompt + tokenizer.decode(tokens))


if __name__ == "__main__":
    main()
