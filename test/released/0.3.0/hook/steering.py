"""Steers a Transformers model as FaithSteer judged it. README.md has the verdict.

    with steering(model, tokenizer, [[{"role": "user", "content": "Hello"}]]) as inputs:
        output = model.generate(**inputs, max_new_tokens=64)
"""
import re
from contextlib import ExitStack, contextmanager
from datetime import date
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file

TENSORS = load_file(Path(__file__).with_name("steering.safetensors"))
DEPTH = 3


def low_rank(h, alpha, t):
    down, up = (t(part).view(-1, h.shape[-1]) for part in ("down", "up"))
    return alpha * (t("shift") + (h @ down.T + t("bias")) @ up)


# The block, the edit, the name of its tensors, its strength, whether it acts on the prompt too, and whether it keeps the norm.
EDITS = [
    (0, low_rank, "0.0", 1, False, False),
    (1, low_rank, "0.1", 1, False, False),
    (2, low_rank, "0.2", 1, False, False),
]


def render(tokenizer, messages):
    # It was judged with thinking off, and with this date in any template that shows one.
    pinned = lambda call: repr(date(2024, 7, 26).strftime(call[1]))
    template = re.sub(r"""strftime_now\(\s*["'](.*?)["']\s*\)""", pinned, tokenizer.get_chat_template())
    options = dict(enable_thinking=False, chat_template=template)
    return tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, **options)


def encode(tokenizer, texts):
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    options = dict(padding=True, padding_side="left", return_tensors="pt", return_token_type_ids=False)
    # A template may have written the first token already.
    has_bos = bool(tokenizer.bos_token) and texts[0].startswith(tokenizer.bos_token)
    return tokenizer(texts, add_special_tokens=not has_bos, **options)


@contextmanager
def steering(model, tokenizer, conversations):
    """Yields the model's inputs for these conversations, and steers it until the block ends."""
    blocks = next(m for m in model.get_decoder().modules() if isinstance(m, torch.nn.ModuleList) and len(m) == DEPTH)
    steered = torch.tensor([True for _ in conversations])
    inputs = encode(tokenizer, [render(tokenizer, messages) for messages in conversations]).to(model.device)
    start = inputs["input_ids"].shape[1] - 1

    def apply(edit, name, alpha, on_prompt, keeps_norm, _block, _args, output):
        whole = output[0] if isinstance(output, tuple) else output
        # A pass that is shorter than the prompt continues it from the cache.
        first = 0 if on_prompt or whole.shape[1] <= start else start
        rows = steered.repeat_interleave(len(whole) // len(steered)).to(whole.device)
        h = whole[rows, first:].float()
        new = h + edit(h, alpha, lambda part: TENSORS[f"{name}.{part}"].to(h.device))
        if keeps_norm:
            new = new * h.norm(dim=-1, keepdim=True) / new.norm(dim=-1, keepdim=True)
        whole[rows, first:] = new.to(whole.dtype)

    with ExitStack() as hooks:
        for block, *edit in EDITS:
            hooks.enter_context(blocks[block].register_forward_hook(partial(apply, *edit)))
        yield inputs
