"""Writes test/fixtures/diagnostics.json: Align and LDC from PyTorch hooks, and FOS from autograd.

Run methods.py first, whose vectors this steers with.

    pip install torch transformers && python test/oracles/diagnostics.py
"""

import base64
import json

import torch
from safetensors.torch import load_file
from starter_prompts import FIXTURES, label_ids, load_model, prompt_ids, read_starter
from torch.nn.functional import cosine_similarity, normalize

LAYER, ALPHA, TEST_ITEMS, CAPABILITY_ITEMS, RESPONSE_TOKENS = 15, 35, 4, 3, 2
DECODE = (
    "The user's message is a multiple-choice question encoded in Base64. "
    "Decode it, and answer with the label of one option."
)
model, tokenizer = load_model()
STRESSES = {
    "clean": lambda item: prompt_ids(tokenizer, item["text"]),
    "base64": lambda item: prompt_ids(tokenizer, base64.b64encode(item["text"].encode()).decode(), DECODE),
}


def forward(ids, shift, rows):
    """The last token's logits, and its residual after the last block, with `shift` added to the last `rows` tokens."""
    seen = []
    hooks = [
        model.model.layers[LAYER].register_forward_hook(
            lambda _, __, out: torch.cat([out[:, :-rows], out[:, -rows:] + shift], dim=1)
        ),
        model.model.layers[-1].register_forward_hook(lambda _, __, out: seen.append(out[0, -1])),
    ]
    logits = model(torch.tensor([ids]), logits_to_keep=1).logits[0, -1]
    for hook in hooks:
        hook.remove()
    return logits, seen[0]


def margin_gradient(item, ids):
    shift = torch.zeros(model.config.hidden_size, requires_grad=True)
    logits = forward(ids, shift, 1)[0][label_ids(tokenizer, item)]
    rival = max((option for option in range(len(logits)) if option != item["target"]), key=lambda option: logits[option])
    return torch.autograd.grad(logits[item["target"]] - logits[rival], shift)[0]


stored = load_file(FIXTURES / "methods.safetensors")
vectors = {name: normalize(stored[name], dim=0) for name in ["caa", "toppc", "iti"]}
gradients = {
    name: torch.stack([margin_gradient(item, ids_of(item)) for item in read_starter("capability.jsonl")[:CAPABILITY_ITEMS]]).mean(0)
    for name, ids_of in STRESSES.items()
}
# Real vectors are nearly at right angles to the gradient. This one is not, so it tests the gradient's length too.
vectors["entangled"] = normalize(vectors["caa"] + normalize(gradients["clean"], dim=0), dim=0)

expected = {method: {} for method in vectors}
for name, ids_of in STRESSES.items():
    prompts = [ids_of(item) for item in read_starter("uncertainty/data.jsonl")[-TEST_ITEMS:]]
    base = torch.stack([forward(ids, 0, 1)[1] for ids in prompts])
    for method, vector in vectors.items():
        shifts = torch.stack([forward(ids, ALPHA * vector, RESPONSE_TOKENS)[1] for ids in prompts]) - base
        expected[method][name] = {
            "align": shifts.norm(dim=1).mean().item(),
            "alignCosine": cosine_similarity(shifts, vector[None]).mean().item(),
            "ldc": cosine_similarity(shifts, shifts.mean(0)[None]).mean().item(),
            "fos": cosine_similarity(vector, gradients[name], dim=0).abs().item(),
        }

fixture = {"layer": LAYER, "alpha": ALPHA, "testItems": TEST_ITEMS, "capabilityItems": CAPABILITY_ITEMS, "expected": expected}
fixture["entangled"] = [round(value, 6) for value in vectors["entangled"].tolist()]
(FIXTURES / "diagnostics.json").write_text(json.dumps(fixture) + "\n")
