"""PyTorch with each prompt's trunk run once, for all of its conditions in all passes.

A batch's row is a left-padded trunk and then every branch's tail, which a mask keeps apart, so no keys are copied for
a branch. Captures stop after the last block that they read.
"""

from collections import Counter

import torch
from model import first_blocks, hooked
from passes import batches
from readings import Readings
from transformers import DynamicCache


def run(model, passes, batch_tokens):
    trunks = [[tuple(ending(work, prompt, 0)[: -work.tail]) for prompt in range(len(work.tokens))] for work in passes]
    later_uses = Counter(trunk for work, own in zip(passes, trunks) if not work.captures for trunk in set(own))
    kept = {}
    for work, own in zip(passes, trunks):
        if not work.captures:
            later_uses.subtract(set(own))
        readings, shifts = Readings(work), work.shift_tables()
        tail_tokens = len(work.branches) * work.tail
        known = [prompt for prompt in work.by_length() if own[prompt] in kept]
        new = [prompt for prompt in work.by_length() if own[prompt] not in kept]
        with first_blocks(model, work.read_layers[-1] + 1 if work.captures else len(model.model.layers)):
            for batch in batches(known, lambda _: tail_tokens, batch_tokens):
                forward(work, batch, own, shifts, readings, cache_of([kept[own[prompt]] for prompt in batch]))
            for batch in batches(new, lambda prompt: len(own[prompt]) + tail_tokens, batch_tokens):
                needed = not work.captures and any(later_uses[own[prompt]] for prompt in batch)
                cache = DynamicCache() if needed else None
                forward(work, batch, own, shifts, readings, cache)
                if needed:
                    kept.update(split_cache(cache, [own[prompt] for prompt in batch]))
        kept = {trunk: states for trunk, states in kept.items() if later_uses[trunk]}
        yield readings


def ending(work, prompt, branch):
    label = work.branches[branch].get("label")
    return work.tokens[prompt] if label is None else [*work.tokens[prompt], work.labels[prompt][label]]


def forward(work, batch, trunks, shifts, readings, cache):
    model, tail, count = work.model, work.tail, len(work.branches)
    longest = max(len(trunks[prompt]) for prompt in batch)
    cached = 0 if cache is None else cache.get_seq_length()

    def row(prompt):
        tails = (token for branch in range(count) for token in ending(work, prompt, branch)[-tail:])
        return [*[0] * (longest - len(trunks[prompt])), *trunks[prompt], *tails][cached:]

    def on_device(values):
        return torch.tensor(values).to(model.device, non_blocking=True)

    ids, prompts = on_device([row(prompt) for prompt in batch]), on_device(batch)
    starts = on_device([longest - len(trunks[prompt]) for prompt in batch])
    mask, positions = tree_mask(starts, longest, count, tail, cached)

    def visit(layer, output):
        tails = output[:, -count * tail :].unflatten(1, (count, tail))
        if layer in shifts:
            tails += shifts[layer]
        if layer in readings.residuals:
            readings.residuals[layer][prompts] = tails[:, :, -1]

    with hooked(model, {*shifts, *readings.residuals}, visit):
        inputs = {"attention_mask": mask, "position_ids": positions, "past_key_values": cache}
        hidden = model.model(ids, **inputs, use_cache=cache is not None).last_hidden_state
    readings.final[prompts] = hidden[:, -count * tail :][:, tail - 1 :: tail]
    readings.tokens += ids.numel()


def tree_mask(starts, longest, count, tail, cached):
    """Who attends to whom, and at which positions: a token sees its trunk and its own tail, up to itself."""
    places = torch.arange(longest + count * tail, device=starts.device)
    in_trunk = places < longest
    branch = torch.where(in_trunk, -1, (places - longest) // tail)
    queries = places[cached:, None]
    visible = (places <= queries) & (in_trunk | (branch == branch[cached:, None]))
    # Padding sees itself, or its attention would be NaN.
    mask = (visible & (places >= starts[:, None, None])) | (places == queries)
    positions = torch.where(in_trunk, places, longest + (places - longest) % tail) - starts[:, None]
    return mask[:, None], positions[:, cached:].clamp(min=0)


def split_cache(cache, trunks):
    """Each trunk's states, as [block, keys or values, head, token, channel]."""
    longest = max(map(len, trunks))
    states = torch.stack([torch.stack([one.keys[:, :, :longest], one.values[:, :, :longest]]) for one in cache.layers])
    return {trunk: states[:, :, row, :, longest - len(trunk) :] for row, trunk in enumerate(trunks)}


def cache_of(states):
    longest = max(one.shape[-2] for one in states)
    padded = torch.stack([torch.nn.functional.pad(one, (0, 0, longest - one.shape[-2], 0)) for one in states], dim=2)
    cache = DynamicCache()
    for layer, (keys, values) in enumerate(padded):
        cache.update(keys, values, layer)
    return cache
