"""Gathers a pass's last hidden states, and computes only the logits that were asked for."""

import base64

import torch

MASS_ROWS = 256


class Readings:
    def __init__(self, work):
        self.work, self.tokens = work, 0
        shape = (len(work.tokens), len(work.branches), work.model.config.hidden_size)
        like = {"dtype": work.model.dtype, "device": work.model.device}
        self.final = torch.empty(shape, **like)
        self.residuals = {layer: torch.empty(shape, **like) for layer in work.read_layers}
        self.log_probs, self.masses = None, {}

    def finish(self):
        work = self.work
        if not work.captures:
            head = work.model.lm_head
            # In fp32, since logits rounded to 16 bits would move p by up to 0.03.
            label_rows = head.weight[torch.tensor(work.labels, device=head.weight.device)].float()
            logits = self.final.float() @ label_rows.transpose(1, 2)
            for index, branch in enumerate(work.branches):
                if branch["optionMass"]:
                    totals = [head(rows).float().logsumexp(-1) for rows in self.final[:, index].split(MASS_ROWS)]
                    self.masses[index] = (logits[:, index].logsumexp(-1) - torch.cat(totals)).exp().cpu()
            self.log_probs = logits.log_softmax(-1).cpu()
        wanted = {layer: [i for i, b in enumerate(work.branches) if layer in b["layers"]] for layer in self.residuals}
        on_host = {layer: table[:, wanted[layer]].cpu() for layer, table in self.residuals.items()}
        self.residuals = {
            (branch, layer): table[: work.sampled, place].clone()
            for layer, table in on_host.items()
            for place, branch in enumerate(wanted[layer])
        }
        self.final = None
        return self

    def to_json(self):
        """For each prompt and branch, the fields of a ConditionScore."""
        work = self.work
        log_probs = None if work.captures else self.log_probs.tolist()

        def score(prompt, index):
            layers = work.branches[index]["layers"] if prompt < work.sampled else []
            residuals = [self.residuals[index, layer][prompt].float().numpy().tobytes() for layer in layers]
            return {
                "logProbs": log_probs[prompt][index] if log_probs else [],
                "optionMass": self.masses[index][prompt].item() if index in self.masses else None,
                "residuals": [base64.b64encode(residual).decode() for residual in residuals],
            }

        return [[score(prompt, index) for index in range(len(work.branches))] for prompt in range(len(work.tokens))]
