"""Runs exports in Transformers, for runtimes.test.ts. It reads a list of jobs as JSON on stdin, and prints their results."""

import importlib.util
import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

torch.set_num_threads(1)
torch.set_grad_enabled(False)


def label_probabilities(model, tokens, labels):
    return model(torch.tensor([tokens])).logits[0, -1, labels].softmax(-1).tolist()


def plain(job, model, tokenizer):
    def ids(chat):
        return tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=True)["input_ids"]

    return {
        "tokens": [ids(chat) for chat in job.get("chats", [])],
        "p": [label_probabilities(model, one["tokens"], one["labelTokens"]) for one in job["prompts"]],
    }


def hooked(job, model, tokenizer):
    spec = importlib.util.spec_from_file_location("steering", f"{job['hook']}/steering.py")
    hook = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(hook)
    p = []
    for chat, one in zip(job["chats"], job["prompts"]):
        with hook.steering(model, tokenizer, [chat]) as inputs:
            tokens = inputs["input_ids"][0].tolist() + one["tokens"][one["responseStart"] + 1 :]
            p.append(label_probabilities(model, tokens, one["labelTokens"]))
    with hook.steering(model, tokenizer, job["chats"]) as inputs:
        written = model.generate(**inputs, max_new_tokens=4, do_sample=False, eos_token_id=None)
    return {"p": p, "written": written[:, -4:].tolist()}


results = []
for job in json.load(sys.stdin):
    model, loading = AutoModelForCausalLM.from_pretrained(job["model"], dtype=torch.float32, output_loading_info=True)
    assert not loading["missing_keys"], loading
    results.append((hooked if "hook" in job else plain)(job, model, AutoTokenizer.from_pretrained(job["model"])))
print(json.dumps(results))
