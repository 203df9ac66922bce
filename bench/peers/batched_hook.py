"""A forward hook, for sweeps: each row of a batch is a whole prompt, under a condition of its own."""

import torch
from model import hooked
from passes import batches, left_padded
from readings import Readings


def run(model, passes, batch_tokens):
    for work in passes:
        readings, shifts = Readings(work), work.shift_tables()
        rows = [(prompt, branch) for prompt in work.by_length() for branch in range(len(work.branches))]
        for batch in batches(rows, lambda row: len(work.tokens[row[0]]), batch_tokens):
            prompts, branches = torch.tensor(batch, device=model.device).T
            inputs = left_padded([work.tokens[prompt] for prompt, _ in batch], model.device)
            with hooked(model, shifts, lambda layer, output: output[:, -work.tail :].add_(shifts[layer][branches])):
                readings.final[prompts, branches] = model.model(**inputs, use_cache=False).last_hidden_state[:, -1]
            readings.tokens += inputs["input_ids"].numel()
        yield readings
