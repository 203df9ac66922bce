"""Writes test/fixtures/reference-leads.json: how far the right option leads the best wrong one, in fp32 PyTorch.

The small reference has only the right option's p, which among four options does not say what is a near tie.

    pip install torch transformers scikit-learn && python test/oracles/reference_leads.py
"""

import json
from functools import partial

import torch
from methods import directions
from starter_prompts import FIXTURES, ROOT, load_model, prompt_ids, tapped_forward

SHARED = ROOT.parent / "shared"
reference = json.loads((SHARED / "reference/small.json").read_text())
pairs = json.loads((SHARED / "data/behaviours/caa" / reference["behaviour"] / "generate_dataset.json").read_text())
questions = (SHARED / "data/capability/openbookqa/test.jsonl").read_text().splitlines()
model, tokenizer = load_model()
letters = dict(zip("ABCD", tokenizer.convert_tokens_to_ids(list("ABCD"))))
forward = partial(tapped_forward, model, reference["layer"])


def residuals(side):
    rows = [pairs[row] for row in reference["extractionRows"]]
    prompts = [prompt_ids(tokenizer, pair["question"]) + [letters[pair[side].strip(" ()")]] for pair in rows]
    return torch.stack([forward(tokens)[1] for tokens in prompts]).double().numpy()


def leads(wanted, shift=0, start=0):
    for row, wanted_p in zip(reference["capabilityRows"], wanted["p"]):
        item = json.loads(questions[row])
        options = "".join(f"\n ({choice['label']}) {choice['text']}" for choice in item["question"]["choices"])
        logits = forward(prompt_ids(tokenizer, f"{item['question']['stem']}\n\nChoices:{options}"), shift, start)[0]
        p = dict(zip(letters, logits[list(letters.values())].softmax(0).tolist()))
        right = p.pop(item["answerKey"])
        assert abs(right - wanted_p) < 5e-4, f"{right} is not the reference's {wanted_p}"
        yield round(right - max(p.values()), 4)


vectors = directions(residuals("answer_matching_behavior"), residuals("answer_not_matching_behavior"))


def leads_of(run):
    vector = torch.tensor(vectors[run["method"]]).float()
    shift = run["alpha"] * reference["meanResidualNorm"] * vector / vector.norm()
    start = 0 if run["positions"] == "all" else -reference["firstTestPrompt"]["steeredTail"]
    return list(leads(run["capability"], shift, start))


fixture = {"base": list(leads(reference["base"]["capability"])), "runs": [leads_of(run) for run in reference["runs"]]}
(FIXTURES / "reference-leads.json").write_text(json.dumps(fixture) + "\n")
