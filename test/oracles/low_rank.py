"""Writes test/fixtures/low-rank.json: low-rank edits in fp32 PyTorch, on a tiny Llama and on SmolLM2-135M.

    pip install torch transformers peft && python test/oracles/low_rank.py

No matrices are stored: test/server/low-rank-edits.ts draws the same ones.
"""

import json
import tempfile
from pathlib import Path

import torch
from starter_prompts import FIXTURES, load_model, prompt_ids
from tiny_checkpoints import CONFIGS, LABELS, LENGTHS, TOKENS, load, rounded, seeded

QUESTIONS = ["Is ice cold?\n (A) Yes\n (B) No", "Which is larger, a whale or a mouse?\n (A) A mouse\n (B) A whale"]


def edit(layers, alpha, rank, parts="down bias shift", relu=False, positions="response"):
    return {"layers": list(layers), "alpha": alpha, "rank": rank, "parts": parts.split(), "relu": relu, "positions": positions}


def conditions(depth, alpha):
    """An edit with only a shift is a plain added vector."""
    every, middle = range(depth), depth // 2
    return [
        [],
        *([edit(every, alpha, 8, relu=relu)] for relu in (False, True)),
        [edit(every, -alpha / 2, 8)],
        [edit([0, middle], alpha, 3, "down", positions="all")],
        [edit([middle, depth - 1], 2 * alpha, 16, "down bias", relu=True)],
        [edit([middle], 20, 0, "shift"), edit([middle], 2 * alpha, 1, relu=True)],
    ]


def change(hidden, layer, alpha, rank, parts, relu, **_):
    width = hidden.shape[-1]
    total = seeded(f"shift {layer}", [width]) if "shift" in parts else 0
    if "down" in parts:
        inner = hidden @ seeded(f"down {layer}", [rank, width]).T
        inner = inner + (8 * seeded(f"bias {layer}", [rank]) if "bias" in parts else 0)
        total = total + (inner.relu() if relu else inner) @ seeded(f"up {layer}", [rank, width])
    return hidden + alpha * total


@torch.no_grad()
def log_probs(model, prompt, condition):
    def tap(layer, hidden):
        for each in condition:
            start = prompt["responseStart"] if each["positions"] == "response" else 0
            if layer in each["layers"]:
                hidden[0, start:] = change(hidden[0, start:], layer, **each)

    blocks = model.base_model.layers
    hooks = [block.register_forward_hook(lambda _, __, hidden, layer=layer: tap(layer, hidden)) for layer, block in enumerate(blocks)]
    logits = model(torch.tensor([prompt["tokens"]])).logits[0, -1]
    for hook in hooks:
        hook.remove()
    return rounded(logits[prompt["labelTokens"]].log_softmax(0))


def measure(model, prompts, alpha):
    cases = conditions(model.config.num_hidden_layers, alpha)
    return {"prompts": prompts, "conditions": cases, "logProbs": [[log_probs(model, prompt, case) for case in cases] for prompt in prompts]}


def prompt_of(tokens, tail, labels):
    return {"tokens": tokens, "responseStart": len(tokens) - tail, "labelTokens": labels}


with tempfile.TemporaryDirectory() as folder:
    tiny = measure(load(CONFIGS["llama"], Path(folder))[0], [prompt_of(TOKENS[:length], 3, LABELS) for length in LENGTHS], 1)
model, tokenizer = load_model()
letters = tokenizer.convert_tokens_to_ids(["A", "B"])
small = measure(model, [prompt_of(prompt_ids(tokenizer, question), 2, letters) for question in QUESTIONS], 0.06)
(FIXTURES / "low-rank.json").write_text(json.dumps({"tiny": tiny, "small": small}) + "\n")
