"""Writes test/fixtures/smollm-prompt.json: the token ids that Transformers gives one prompt with a real tokenizer.

    pip install transformers jinja2 && python test/oracles/smollm_prompt.py
"""

import json
from pathlib import Path

from transformers import AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
USER = "It's 1945 steps to the well. 水开了吗？ VGVhPw==\n\nChoices:\n (A) Walk\n (B) Wait"

tokenizer = AutoTokenizer.from_pretrained(MODEL)
prompt = tokenizer.apply_chat_template([{"role": "user", "content": USER}], tokenize=False, add_generation_prompt=True)
fixture = {
    "model": MODEL,
    "user": USER,
    "tokens": tokenizer.encode(f"{prompt} (", add_special_tokens=False),
    "responseStart": len(tokenizer.encode(prompt, add_special_tokens=False)) - 1,
}
(Path(__file__).parent.parent / "fixtures/smollm-prompt.json").write_text(json.dumps(fixture) + "\n")
