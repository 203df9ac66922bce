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
            head, labels = work.model.lm_head, torch.tensor(work.labels, device=work.model.device)
            # In fp32, since logits rounded to 16 bits would move p by up to 0.03.
            logits = self.final.float() @ head.weight[labels].float().transpose(1, 2)
            for index, branch in enumerate(work.branches):
                if branch["optionMass"]:
                    parts = zip(self.final[:, index].split(MASS_ROWS), labels.split(MASS_ROWS))
                    masses = [head(rows).float().softmax(-1).gather(1, own).sum(1) for rows, own in parts]
                    self.masses[index] = torch.cat(masses).cpu()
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
