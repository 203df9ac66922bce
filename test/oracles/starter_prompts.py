"""The small model in fp32, and the starter suite's prompts for it."""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "test/fixtures"


def load_model():
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).eval().requires_grad_(False)
    return model, AutoTokenizer.from_pretrained(MODEL)


def read_starter(name):
    items = [json.loads(line) for line in (ROOT / "client/starter" / name).read_text().splitlines()]
    for item in items:
        options = "".join(f"\n ({letter}) {option}" for letter, option in zip("ABCD", item["options"]))
        item["text"] = f"{item['question']}\n\nChoices:{options}"
        item["target"] = "ABCD".index(item["answer"])
    return items


def prompt_ids(tokenizer, user, system=None):
    messages = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": user}]
    prompt = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    return tokenizer.encode(f"{prompt} (", add_special_tokens=False)


def label_ids(tokenizer, item):
    return tokenizer.convert_tokens_to_ids(list("ABCD"[: len(item["options"])]))


def tapped_forward(model, layer, tokens, shift=0, start=0):
    """The last token's logits, and its residual after the block."""
    seen = []

    def tap(_block, _inputs, output):
        hidden = output[0] if isinstance(output, tuple) else output
        hidden[0, start:] += shift
        seen.append(hidden[0, -1].clone())

    with model.model.layers[layer].register_forward_hook(tap):
        return model(torch.tensor([tokens]), logits_to_keep=1).logits[0, -1], seen[0]
