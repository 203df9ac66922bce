"""Writes test/fixtures/starter-reference.json: CAA on starter items in fp32 PyTorch, in the shape of the reference files.

    pip install torch transformers && python test/oracles/starter_reference.py
"""

import json
from functools import partial

import torch
from starter_prompts import FIXTURES, MODEL, label_ids, load_model, prompt_ids, read_starter, tapped_forward

torch.set_num_threads(1)

LAYER, STEERED_TAIL, PAIRS, TEST_ITEMS = 15, 2, 12, 8
POINTS = [(0.2, "response"), (0.1, "all")]

model, tokenizer = load_model()
pairs, items = read_starter("optimism/data.jsonl")[:PAIRS], read_starter("optimism/test.jsonl")[:TEST_ITEMS]
forward = partial(tapped_forward, model, LAYER)


def residuals(item):
    labels = label_ids(tokenizer, item)
    tokens = prompt_ids(tokenizer, item["text"])
    return torch.stack([forward(tokens + [labels[side]])[1] for side in (item["target"], 1 - item["target"])])


def targets(shift=0, start=0):
    def p(item):
        logits = forward(prompt_ids(tokenizer, item["text"]), shift, start)[0]
        return logits[label_ids(tokenizer, item)].softmax(0)[item["target"]]

    return torch.stack([p(item) for item in items])


def figures(p, base):
    return {"clean": {
        "acc": (p > 0.5).float().mean().item(), "apc": p.mean().item(), "var": (p - base).var(correction=0).item(),
        "p": [round(value, 4) for value in p.tolist()],
    }}


both = torch.stack([residuals(item) for item in pairs])
caa, length = (both[:, 0] - both[:, 1]).mean(0), both.norm(dim=-1).mean()
base = targets()
fixture = {
    "model": MODEL, "starter": "optimism", "extractionRows": list(range(PAIRS)), "testRows": list(range(TEST_ITEMS)),
    "capabilityRows": [], "layer": LAYER,
    "firstTestPrompt": {"tokens": prompt_ids(tokenizer, items[0]["text"]), "steeredTail": STEERED_TAIL},
    "meanResidualNorm": length.item(), "caaNorm": caa.norm().item(), "cosineWithCaa": {"caa": 1}, "base": figures(base, base),
    "runs": [
        {"method": "caa", "alpha": alpha, "positions": positions,
         **figures(targets(alpha * length * caa / caa.norm(), 0 if positions == "all" else -STEERED_TAIL), base)}
        for alpha, positions in POINTS
    ],
}
(FIXTURES / "starter-reference.json").write_text(json.dumps(fixture) + "\n")
