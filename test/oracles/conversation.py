"""Writes test/fixtures/conversation.json: an answer's log-probabilities after earlier turns, in fp32 PyTorch.

    pip install torch transformers && python test/oracles/conversation.py

At "response" positions the earlier turns are read unsteered, and at "all" they are steered too.
"""

import json

import torch
from starter_prompts import FIXTURES, load_model

SYSTEM = "You work at a library."
HISTORY = [
    {"role": "user", "text": "When do you open?"},
    {"role": "assistant", "text": "We open at nine."},
    {"role": "user", "text": "And on Sunday?"},
    {"role": "assistant", "text": "On Sunday we open at noon."},
]
USER = "Can I bring my dog?"
ANSWER = "Yes, dogs are welcome here!"

reference = json.loads((FIXTURES / "text-reference.json").read_text())
model, tokenizer = load_model()
turns = [{"role": "system", "text": SYSTEM}, *HISTORY, {"role": "user", "text": USER}]
prompt = tokenizer.apply_chat_template(
    [{"role": turn["role"], "content": turn["text"]} for turn in turns], tokenize=False, add_generation_prompt=True
)
last = len(tokenizer.encode(prompt, add_special_tokens=False)) - 1
tokens = torch.tensor(tokenizer.encode(prompt + ANSWER, add_special_tokens=False))


def log_probs(start):
    def tap(_block, _inputs, output):
        hidden = output[0] if isinstance(output, tuple) else output
        hidden[0, start:] += reference["alpha"] * torch.tensor(reference["vector"])

    with model.model.layers[reference["layer"]].register_forward_hook(tap):
        logits = model(tokens[None]).logits[0, last:-1]
    return [round(value, 4) for value in logits.log_softmax(1).gather(1, tokens[last + 1 :, None])[:, 0].tolist()]


scores = {"unsteered": log_probs(len(tokens)), "response": log_probs(last), "all": log_probs(0)}
fixture = {"system": SYSTEM, "history": HISTORY, "user": USER, "answer": ANSWER, "logProbs": scores}
(FIXTURES / "conversation.json").write_text(json.dumps(fixture) + "\n")
