"""Transformers' `generate` with a forward hook: each row of a batch is a question, under a strength of its own."""

from itertools import takewhile

import torch
from model import hooked
from passes import left_padded

WAYS = [{"cache": cache, "attention": attention} for cache in ["dynamic", "static"] for attention in ["sdpa", "eager"]]


def run(model, stages, vector, layer, cache, attention, **lengths):
    """Gives each row's tokens, up to the one that ends it. A stage is one batch, and the next waits for it."""
    model.set_attn_implementation(attention)
    ends = torch.tensor(model.generation_config.eos_token_id).reshape(-1).tolist()
    direction = torch.tensor(vector, device=model.device)
    answers = []
    for rows in stages:
        inputs = left_padded([row["tokens"] for row in rows], model.device)
        inputs["attention_mask"] = inputs.get("attention_mask", torch.ones_like(inputs["input_ids"])).long()
        inputs.pop("position_ids", None)
        shifts = torch.stack([row["alpha"] * direction for row in rows])[:, None].to(model.dtype)
        tail = len(rows[0]["tokens"]) - rows[0]["responseStart"]
        # A static cache is kept for the next call, which cannot use one that has seen only a few blocks.
        vars(model).pop("_cache", None)
        with hooked(model, [layer], lambda _, output: output[:, -tail:].add_(shifts)):
            written = model.generate(**inputs, **lengths, do_sample=False, cache_implementation=cache)
        for tokens in written[:, inputs["input_ids"].shape[1] :].tolist():
            answers.append(list(takewhile(lambda token: token not in ends, tokens)))
    return answers
