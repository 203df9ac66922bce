"""Writes test/fixtures/real-models/NAME.json: what fp32 PyTorch computes on a real model, unsteered and steered.

    pip install torch transformers && python test/oracles/real_model.py HuggingFaceTB/SmolLM3-3B

It needs 4 bytes of memory for each weight. test/models/real-models.test.ts compares the server with the file.
"""

import json
import sys
from datetime import datetime
from functools import partial
from pathlib import Path
from unittest import mock

import torch
import transformers
from starter_prompts import tapped_forward

ROOT = Path(__file__).parent.parent.parent
PAIRS, QUESTIONS, NEW_TOKENS = 4, 8, 12
CONDITIONS = [{"alpha": 0, "positions": "response"}, {"alpha": 0.3, "positions": "response"}, {"alpha": -0.1, "positions": "all"}]

torch.set_grad_enabled(False)
name = sys.argv[1]
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
layer = model.config.num_hidden_layers // 2
forward = partial(tapped_forward, model, layer)


def items(file, count):
    """As many keyed A as keyed B, the last of them in Chinese and with a system text."""
    rows = [json.loads(line) for line in (ROOT / "client/starter/uncertainty" / file).read_text().splitlines()]
    rows = [row for letter in "AB" for row in [row for row in rows if row["answer"] == letter][: count // 2]]
    rows[-1] = {**rows[-1], **rows[-1]["zh"], "system": "You answer as a careful librarian."}
    return [encode(row) for row in rows]


def encode(row):
    user = f"{row['question']}\n\nChoices:\n (A) {row['options'][0]}\n (B) {row['options'][1]}"
    messages = [{"role": role, "content": text} for role, text in [("system", row.get("system")), ("user", user)] if text]
    with mock.patch("transformers.utils.chat_template_utils.datetime", now=lambda: datetime(2024, 7, 26)):
        text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    bare, first, second = (tokenizer.encode(text + end, add_special_tokens=False) for end in ["", " (A", " (B"])
    # The prefill can merge with the prompt's last token, and then the response starts at the merged one.
    start = next((index for index, token in enumerate(bare) if token != first[index]), len(bare) - 1)
    tokenized = {"tokens": first[:-1], "responseStart": start, "labelTokens": [first[-1], second[-1]]}
    return {"system": row.get("system"), "user": user, "target": "AB".index(row["answer"]), "tokenized": tokenized}


def residual_at_label(pair, label):
    return forward([*pair["tokenized"]["tokens"], pair["tokenized"]["labelTokens"][label]])[1]


def score(item, alpha, positions):
    tokens, start, labels = item["tokenized"].values()
    logits, _ = forward(tokens, alpha * vector, start if positions == "response" else 0)
    return round(logits[labels].softmax(0)[item["target"]].item(), 5)


def generate(item, alpha):
    """The greedy tokens, up to the first near-tie or the end of the turn."""
    tokens, start, _ = item["tokenized"].values()
    new = []
    while len(new) < NEW_TOKENS and tokenizer.eos_token_id not in new:
        best = forward(tokens + new, alpha * vector, start)[0].topk(2)
        if best.values[0] - best.values[1] < 0.2:
            break
        new.append(best.indices[0].item())
    return new


pairs, questions = items("data.jsonl", PAIRS), items("test.jsonl", QUESTIONS)
residuals = torch.stack([torch.stack([residual_at_label(pair, pair["target"] ^ side) for side in (0, 1)]) for pair in pairs])
caa, norm = (residuals[:, 0] - residuals[:, 1]).mean(0), residuals.norm(dim=-1).mean()
vector = torch.tensor([float(f"{value:.4g}") for value in (caa * norm / caa.norm()).tolist()])
fixture = {
    "model": name, "transformers": transformers.__version__, "layer": layer,
    "caaNorm": caa.norm().item(), "meanResidualNorm": norm.item(), "pairs": pairs, "questions": questions,
    "conditions": [{**each, "p": [score(item, **each) for item in questions]} for each in CONDITIONS],
    "generated": {"alpha": CONDITIONS[1]["alpha"], "tokens": generate(questions[0], CONDITIONS[1]["alpha"])},
    "vector": [float(f"{value:.4g}") for value in vector.tolist()],
}
path = ROOT / "test/fixtures/real-models" / f"{name.split('/')[-1]}.json"
path.parent.mkdir(exist_ok=True)
path.write_text("{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in fixture.items()) + "\n}\n")
