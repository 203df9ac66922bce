"""The steering-vectors package, for sweeps: `apply` sets one condition, under which the prompts run in batches."""

import torch
from passes import batches, left_padded
from readings import Readings
from steering_vectors import SteeringVector


def run(model, passes, batch_tokens):
    for work in passes:
        readings = Readings(work)
        inputs = [
            (torch.tensor(batch, device=model.device), left_padded([work.tokens[one] for one in batch], model.device))
            for batch in batches(work.by_length(), lambda prompt: len(work.tokens[prompt]), batch_tokens)
        ]
        vectors = [vector.to(model.device, model.dtype) for vector in work.vectors]

        def score(branch):
            for prompts, batch in inputs:
                readings.final[prompts, branch] = model.model(**batch, use_cache=False).last_hidden_state[:, -1]
                readings.tokens += batch["input_ids"].numel()

        for index, branch in enumerate(work.branches):
            if not branch["shifts"]:
                score(index)
                continue
            [shift] = branch["shifts"]
            vector = SteeringVector({shift["layer"]: vectors[shift["vector"]]})
            with vector.apply(model, multiplier=shift["alpha"], min_token_index=-shift["rows"]):
                score(index)
        yield readings
