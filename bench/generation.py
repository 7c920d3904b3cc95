"""Times a language model's prompt and its next tokens from Python, beside llama.cpp and ONNX Runtime GenAI.

    generation.py FOLDER [--gguf MODEL.gguf]

FOLDER holds what ONNX Runtime's GenAI builder wrote, and Baton compiles the same `model.onnx`. All three get the
same tokens, in alternating rounds. generation.md says how to make the files, and has the results.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import baton

# Takes new tokens and the count of those before them, and gives the logits that follow the last one.
Step = Callable[[list[int], int], np.ndarray]

CONTEXTS = (100, 1000)
STEPS = 16
ROOM = max(CONTEXTS) + STEPS + 1
# Idle workers spin for a while, and must not take a core from the next engine.
PAUSE_SECONDS = 0.05


def baton_model(options: argparse.Namespace) -> baton.CompiledFunction:
    if options.library:
        return baton.load_library(options.library, threads=options.threads)
    module, weights = baton.from_onnx(options.folder / "model.onnx")
    return baton.compile(module, params=weights, state="past_key_values.*", threads=options.threads)


def baton_inputs(tokens: list[int], seen: int) -> tuple[np.ndarray, np.ndarray]:
    return np.array([tokens]), np.ones((1, seen + len(tokens)), "int64")


def baton_engine(model: baton.CompiledFunction) -> Step:
    def step(tokens: list[int], seen: int) -> np.ndarray:
        if seen == 0:
            model.reset_state()
        return np.asarray(model(*baton_inputs(tokens, seen))[0, -1])

    return step


def genai_engine(options: argparse.Namespace) -> Step:
    import onnxruntime_genai as genai

    config = genai.Config(str(options.folder))
    config.overlay(
        f'{{"model": {{"decoder": {{"session_options": {{"intra_op_num_threads": {options.threads}}}}}}}}}'
    )
    model = genai.Model(config)
    settings = genai.GeneratorParams(model)
    settings.set_search_options(max_length=ROOM)
    generator = genai.Generator(model, settings)

    def step(tokens: list[int], seen: int) -> np.ndarray:
        if seen == 0:
            generator.rewind_to(0)
        generator.append_tokens(tokens)
        return np.asarray(generator.get_logits()[0, -1])

    return step


def llama_engine(options: argparse.Namespace, flash_attention: bool) -> Step:
    import llama_cpp

    model = llama_cpp.Llama(
        str(options.gguf),
        n_ctx=ROOM,
        n_threads=options.threads,
        n_threads_batch=options.threads,
        flash_attn=flash_attention,
        verbose=False,
    )

    def step(tokens: list[int], seen: int) -> np.ndarray:
        model.n_tokens = seen
        model.eval(tokens)
        return np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(model.ctx, -1), (model.n_vocab(),))

    return step


def time_round(step: Step, tokens: list[int], context: int) -> tuple[float, float, np.ndarray]:
    """The milliseconds of the prompt, the mean of those of the tokens after it, and the last logits."""
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    step(tokens[:context], 0)
    prompted = time.perf_counter()
    for seen in range(context, context + STEPS):
        logits = step([tokens[seen]], seen)
    return (prompted - start) * 1e3, (time.perf_counter() - prompted) * 1e3 / STEPS, logits.copy()


def print_profile(model: baton.CompiledFunction, tokens: list[int], context: int) -> None:
    """Each token has new shapes, so what lies between the kernels includes planning the memory again."""
    baton_engine(model)(tokens[:context], 0)
    steps = [model.profile(*baton_inputs([tokens[seen]], seen)) for seen in range(context, context + STEPS)]
    between = statistics.median(step.pop("between kernels") for step in steps)
    attention = statistics.median(step["batch_matmul"] for step in steps)
    kernels = statistics.median(sum(step.values()) for step in steps)
    print(f"| {context} | {attention:.2f} | {kernels - attention:.2f} | {between:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gguf", type=Path, help="the same model for llama.cpp")
    parser.add_argument("--library", type=Path, help="the model as `baton compile --state` wrote it")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="after one that warms up")
    options = parser.parse_args()

    model = baton_model(options)
    engines = {"Baton": baton_engine(model), "ONNX Runtime GenAI": genai_engine(options)}
    if options.gguf:
        engines["llama.cpp"] = llama_engine(options, flash_attention=False)
        engines["llama.cpp, flash attention"] = llama_engine(options, flash_attention=True)
    tokens = np.random.default_rng(0).integers(1000, 20000, ROOM).tolist()

    print(
        "| Context | Engine | Prompt, ms | Token, ms | Correlation with Baton's logits |\n|--:|---|--:|--:|--:|"
    )
    for context in CONTEXTS:
        rounds = [
            [time_round(step, tokens, context) for step in engines.values()]
            for _ in range(options.rounds + 1)
        ]
        times = np.median([[timed[:2] for timed in round_] for round_ in rounds[1:]], axis=0)
        for name, (prompt, token), (*_, logits) in zip(engines, times, rounds[-1], strict=True):
            agreement = statistics.correlation(logits.tolist(), rounds[-1][0][2].tolist())
            print(f"| {context} | {name} | {prompt:.1f} | {token:.2f} | {agreement:.3f} |")
        prompt, token = times[1:].min(axis=0) / times[0]
        print(f"| {context} | Baton against the fastest other | {prompt:.2f}x | {token:.2f}x | |", flush=True)

    print("\n| Context | Attention, ms | Other kernels, ms | Between kernels, ms |\n|--:|--:|--:|--:|")
    for context in CONTEXTS:
        print_profile(model, tokens, context)


if __name__ == "__main__":
    main()
