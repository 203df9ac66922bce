"""A pass is some prompts, each finished in the same ways, its branches. bench/sides/peer-work.js writes them."""

import base64

import torch


class Pass:
    def __init__(self, model, prompts, branches, vectors, sampled):
        self.model, self.branches, self.sampled = model, branches, sampled
        self.tokens = [prompt["tokens"] for prompt in prompts]
        self.labels = [prompt["labelTokens"] for prompt in prompts]
        self.vectors = [torch.frombuffer(bytearray(base64.b64decode(one)), dtype=torch.float32) for one in vectors]
        self.captures = "label" in branches[0]
        self.read_layers = sorted({layer for branch in branches for layer in branch["layers"]})
        # How many of a branch's last tokens can differ from another branch's.
        self.tail = max([1, *(shift["rows"] for branch in branches for shift in branch["shifts"])])

    def shift_tables(self):
        """For each steered block, what to add to its output: [branch, tail token, width]."""
        tables = {}
        for index, branch in enumerate(self.branches):
            for shift in branch["shifts"]:
                if shift["layer"] not in tables:
                    tables[shift["layer"]] = torch.zeros(len(self.branches), self.tail, self.model.config.hidden_size)
                tables[shift["layer"]][index, -shift["rows"] :] += shift["alpha"] * self.vectors[shift["vector"]]
        return {layer: table.to(self.model.device, self.model.dtype) for layer, table in tables.items()}

    def by_length(self):
        """Neighbours in this order need the least padding."""
        return sorted(range(len(self.tokens)), key=lambda prompt: len(self.tokens[prompt]))


def batches(entries, tokens_of, batch_tokens):
    """Cuts entries, shortest first, into batches that keep within `batch_tokens` when padded, or hold one entry."""
    batch = []
    for entry in entries:
        if batch and (len(batch) + 1) * tokens_of(entry) > batch_tokens:
            yield batch
            batch = []
        batch.append(entry)
    if batch:
        yield batch


def left_padded(rows, device):
    """A model's inputs. With no padding there is no mask, which allows the fastest attention kernel."""
    longest = max(map(len, rows))
    inputs = {"input_ids": torch.tensor([[0] * (longest - len(row)) + row for row in rows], device=device)}
    if min(map(len, rows)) < longest:
        starts = torch.tensor([longest - len(row) for row in rows], device=device)
        positions = torch.arange(longest, device=device) - starts[:, None]
        inputs |= {"attention_mask": positions >= 0, "position_ids": positions.clamp(min=0)}
    return inputs
