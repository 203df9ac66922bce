"""Loads a Llama-like checkpoint in its fastest precision, and hooks into its blocks."""

import time
from contextlib import contextmanager

import torch
from transformers import AutoConfig, AutoModelForCausalLM

TRIAL_ROWS = {"cpu": 256, "cuda": 4096}


def load_model(folder, device, precision):
    dtype = getattr(torch, precision) if precision else fastest_dtype(AutoConfig.from_pretrained(folder), device)
    return AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, attn_implementation="sdpa").to(device).eval()


def fastest_dtype(config, device):
    """Times the model's largest product, since nearly all of its time goes to products."""

    def seconds(dtype):
        rows = torch.randn(TRIAL_ROWS[device], config.hidden_size, dtype=dtype, device=device)
        weight = torch.randn(config.intermediate_size, config.hidden_size, dtype=dtype, device=device)
        trials = []
        for _ in range(7):
            start = time.perf_counter()
            torch.nn.functional.linear(rows, weight)[0, 0].item()
            trials.append(time.perf_counter() - start)
        return min(trials)

    return min([torch.bfloat16, torch.float16, torch.float32], key=seconds)


@contextmanager
def first_blocks(model, count):
    """Makes the later blocks pass their input on, at no cost."""
    skipped = [block for block in model.model.layers[count:] if "forward" not in vars(block)]
    for block in skipped:
        block.forward = lambda hidden, *_, **__: hidden
    try:
        yield
    finally:
        for block in skipped:
            del block.forward


@contextmanager
def hooked(model, layers, visit):
    """Calls `visit(layer, output)` after each of these blocks. It may change the output in place."""

    def hook_for(layer):
        def hook(_, __, output):
            visit(layer, output)

        return hook

    handles = [model.model.layers[layer].register_forward_hook(hook_for(layer)) for layer in layers]
    try:
        yield
    finally:
        for handle in handles:
            handle.remove()
