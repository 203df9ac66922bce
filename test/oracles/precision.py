"""Writes test/fixtures/precision/NAME.json: fp32 PyTorch on 200 short items of 2 to 5 options, unsteered and steered.

    pip install torch transformers && python test/oracles/precision.py HuggingFaceTB/SmolLM2-135M-Instruct 15

The vector is the hard case for rounding. It is CAA's, from five-option pairs in which every letter is as often right as
wrong, so it is a small difference of large residuals. The items are model-written.
"""

import copy
import json
import random
import sys

import torch
from starter_prompts import FIXTURES, prompt_ids
from transformers import AutoModelForCausalLM, AutoTokenizer

KINDS = {
    "a bird": "hen owl crow duck hawk goose", "a metal": "iron tin gold zinc lead copper", "a tree": "oak elm pine ash birch maple",
    "a tool": "saw drill axe hammer rake knife", "a drink": "tea milk wine beer juice coffee", "a fish": "cod trout carp tuna shark salmon",
    "heavy": "truck ship rock whale train piano", "cold": "ice snow frost winter hail fog",
}
PAIRS, ITEMS, ALPHAS, TAIL = 20, 200, [0, 0.2, 0.6], 2

torch.set_grad_enabled(False)
name, layer = sys.argv[1], int(sys.argv[2])
tokenizer = AutoTokenizer.from_pretrained(name)
model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
letters = tokenizer.convert_tokens_to_ids(list("ABCDE"))
draw = random.Random(1)


def item(options, target):
    kinds = draw.sample(list(KINDS), options)
    listed = "".join(f"\n ({letter}) {draw.choice(KINDS[kind].split())}" for letter, kind in zip("ABCDE", kinds))
    return {"user": f"Which is {kinds[target]}?{listed}", "options": options, "target": target}


def run(items, endings, shifts):
    """Decodes prompts of one length, and then each ending under each shift. Gives their last logits and residuals."""
    prompts = torch.tensor([prompt_ids(tokenizer, each["user"]) for each in items])
    cache = copy.deepcopy(system)
    cache.batch_repeat_interleave(len(items))
    model.model(prompts[:, shared:-TAIL], past_key_values=cache)
    cache.batch_repeat_interleave(len(shifts))
    tails = torch.cat([prompts[:, -TAIL:].repeat_interleave(len(shifts), 0), endings], 1)
    seen = []

    def tap(_block, _inputs, hidden):
        hidden += shifts.repeat(len(items), 1)[:, None]
        seen.append(hidden[:, -1].clone())

    with model.model.layers[layer].register_forward_hook(tap):
        logits = model.model(tails, past_key_values=cache).last_hidden_state[:, -1] @ model.lm_head.weight[letters].T
    return [values.unflatten(0, (len(items), -1)) for values in (logits, seen[0])]


def by_length(items):
    lengths = [len(prompt_ids(tokenizer, each["user"])) for each in items]
    return [[each for each, own in zip(items, lengths) if own == length] for length in sorted(set(lengths))]


start = prompt_ids(tokenizer, "Which is")
shared = start.index(tokenizer.convert_tokens_to_ids("Which"))
system = model.model(torch.tensor([start[:shared]]), use_cache=True).past_key_values
pairs = [{**item(5, index % 5), "other": (index + 1 + index // 5) % 5} for index in range(PAIRS)]
items = [item(2 + index % 4, index // 4 % (2 + index % 4)) for index in range(ITEMS)]

sides = torch.cat([
    run(some, torch.tensor([[letters[pair[side]]] for pair in some for side in ("target", "other")]), torch.zeros(2, 1))[1]
    for some in by_length(pairs)
])
caa = (sides[:, 0] - sides[:, 1]).mean(0)
shifts = torch.tensor(ALPHAS)[:, None] * caa / caa.norm() * sides.norm(dim=-1).mean()
for some in by_length(items):
    for each, logits in zip(some, run(some, torch.zeros(len(some) * len(ALPHAS), 0, dtype=torch.long), shifts)[0]):
        each["p"] = [round(p, 4) for p in logits[:, : each["options"]].softmax(1)[:, each["target"]].tolist()]

path = FIXTURES / "precision" / f"{name.split('/')[-1]}.json"
path.parent.mkdir(exist_ok=True)
path.write_text(json.dumps({"model": name, "layer": layer, "alphas": ALPHAS, "pairs": pairs, "items": items}) + "\n")
