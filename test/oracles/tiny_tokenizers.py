"""Writes test/fixtures/tiny-tokenizers.json: tiny tokenizers and templates in the styles of the supported families,
and the text and token ids that Transformers gives with them.

    pip install transformers jinja2 && python test/oracles/tiny_tokenizers.py
"""

import json
import tempfile
from datetime import datetime
from pathlib import Path
from unittest import mock

import transformers
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

CORPUS = [
    "Is the kettle on? It's on, and the tea is in the tin.", "Choices: (A) Yes (B) No", "the user and the system",
    "[ASK] Answer in one line [/ASK] (A) or (B), 10 or 12", "Input: the question  Response: the answer",
] * 3
PROMPTS = [
    {"user": "Is the kettle on?\n\nChoices:\n (A) Yes\n (B) No", "prefill": " (", "labels": ["A", "B"]},
    {"system": "Answer in one line.", "user": "IT'S 2024... tea?\n (1) Yes\n (2) No", "prefill": " (", "labels": ["1", "2"]},
    {"user": "\n  水开了吗？🙂 cafe\u0301\tand  tea \n", "prefill": "The answer is (", "labels": ["A", "B", "C"]},
    {"user": "Is the kettle on?", "prefill": "", "labels": []},
]

LLAMA2_TEMPLATE = (
    "{{ bos_token }}[ASK] {% if messages[0].role == 'system' %}<<RULES>>\n{{ messages[0].content }}\n<</RULES>>\n\n"
    "{% endif %}{{ messages[-1].content.strip() }} [/ASK]"
)
LLAMA3_TEMPLATE = """{{- bos_token }}
{%- set today = strftime_now("%d %b %Y") if strftime_now is defined else "never" %}
{%- if tools is not none %}{{ raise_exception("No tools") }}{% endif %}
{{- "<|head|>system<|body|>\\n\\nToday: " + today + "\\n\\n" }}
{%- if messages[0].role == "system" %}{{ messages[0].content | trim }}{% endif %}<|end|>
{{- "<|head|>user<|body|>\\n\\n" + messages[-1].content | trim }}<|end|>
{%- if add_generation_prompt %}{{ "<|head|>assistant<|body|>\\n\\n" }}{% endif %}"""
QWEN2_TEMPLATE = """{% if messages[0].role != "system" %}
<|open|>system
You make tea.<|close|>
{% endif %}
{% for message in messages %}
<|open|>{{ message.role }}
{{ message.content }}<|close|>
{% endfor %}
{% if add_generation_prompt %}
<|open|>assistant
{% endif %}"""
QWEN3_TEMPLATE = """{% for message in messages %}
<|open|>{{ message.role }}
{{ message.content.lstrip("\\n").rstrip("\\n") }}<|close|>
{% endfor %}
<|open|>{{ "--assistant-+".strip("+-") }}
{% if enable_thinking is defined and enable_thinking is false %}{{ "<think>\\n\\n</think>\\n\\n" }}{% endif %}"""
GEMMA_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}{% if message.role == 'system' %}"
    "{{ raise_exception('There is no system role') }}{% endif %}"
    "<turn>{{ message.role }}\n{{ message.content | trim }}<over>\n{% endfor %}<turn>model\n"
)
# What the templates of Seed-OSS, functionary and Hunyuan use: a table by number, a filter on `none`, and `format`.
BUDGET_TEMPLATE = """{% set pauses = {1024: "rarely", 0: "never", 512: "often"} %}
{% set calls = tools | selectattr("type", "equalto", "function") | list %}
{% for message in messages %}
{{ "<|{}|>".format("open") + message.role }}
{{ message.content }}<|close|>
{% endfor %}
{% for most, pause in pauses | dictsort if thinking_budget <= most %}{{ most + 1 }} {{ pause }}, {% endfor %}
<|open|>assistant with {{ calls | length }} tools, {{ pauses[512] }}
{% if thinking_budget == 0 %}<think></think>{% endif %}"""


def word_pattern(digits):
    """The split that llama.cpp also applies to Llama 3 (up to 3 digits) and Qwen (1 digit)."""
    contractions = "|".join(f"'{end}" for end in ["s", "t", "re", "ve", "m", "ll", "d"])
    parts = [f"(?i:{contractions})", r"[^\r\n\p{L}\p{N}]?\p{L}+", digits, r" ?[^\s\p{L}\p{N}]+[\r\n]*"]
    return Regex("|".join([*parts, r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"]))


def byte_level(specials, digits, normalizer=None):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([
        pre_tokenizers.Split(word_pattern(digits), "isolated"),
        pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
    ])
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=330, initial_alphabet=alphabet, show_progress=False))
    tokenizer.add_special_tokens(specials)
    return tokenizer


def sentence_piece(specials, normalizer, pre_tokenizer=None):
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.Metaspace()
    learner.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=100, show_progress=False))
    learned = json.loads(learner.to_str())["model"]
    pieces = [*specials, *(f"<0x{byte:02X}>" for byte in range(256)), *learned["vocab"]]
    tokenizer = Tokenizer(models.BPE(
        {piece: index for index, piece in enumerate(pieces)}, [tuple(merge) for merge in learned["merges"]],
        unk_token="<unk>", byte_fallback=True, fuse_unk=True,
    ))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.add_special_tokens(specials)
    return adding(tokenizer, specials[1])


def adding(tokenizer, bos):
    tokenizer.post_processor = processors.TemplateProcessing(f"{bos} $A", special_tokens=[(bos, tokenizer.token_to_id(bos))])
    return tokenizer


SPACES = normalizers.Replace(" ", "▁")
SENTENCE_MARKS = ["<unk>", "<s>", "</s>"]
TOKENIZERS = {
    "llama2": sentence_piece(SENTENCE_MARKS, normalizers.Sequence([normalizers.Prepend("▁"), SPACES])),
    "metaspace": sentence_piece(SENTENCE_MARKS, None, pre_tokenizers.Metaspace(prepend_scheme="first", split=False)),
    "gemma": sentence_piece(["<unk>", "<bos>", "<eos>", "<turn>", "<over>"], SPACES, pre_tokenizers.Split(" ", "merged_with_previous")),
    "llama3": adding(byte_level(["<|begin|>", "<|head|>", "<|body|>", "<|end|>"], r"\p{N}{1,3}"), "<|begin|>"),
    "qwen": byte_level(["<|open|>", "<|close|>"], r"\p{N}", normalizers.NFC()),
}
TOKENIZERS["qwen"].add_tokens(["<think>", "</think>"])

LLAMA2 = {"bos_token": {"__type": "AddedToken", "content": "<s>"}, "eos_token": "</s>", "add_bos_token": True}
LLAMA3 = {"bos_token": "<|begin|>", "eos_token": "<|end|>"}
QWEN = {"bos_token": None, "eos_token": "<|close|>", "add_bos_token": False}
STYLES = {
    "Llama 2 chat": ("llama2", {**LLAMA2, "legacy": False, "chat_template": LLAMA2_TEMPLATE}),
    "Llama 2 base": ("llama2", LLAMA2),
    "Mistral": ("metaspace", {**LLAMA2, "legacy": False, "chat_template": LLAMA2_TEMPLATE}),
    "Llama 3": ("llama3", {**LLAMA3, "chat_template": LLAMA3_TEMPLATE}),
    "Llama 3 base": ("llama3", LLAMA3),
    "Qwen2": ("qwen", {**QWEN, "chat_template": QWEN2_TEMPLATE}),
    "Qwen2 base": ("qwen", QWEN),
    "Qwen3": ("qwen", {**QWEN, "chat_template": QWEN3_TEMPLATE}),
    "Seed-OSS": ("qwen", {**QWEN, "chat_template": BUDGET_TEMPLATE}),
    "Gemma": ("gemma", {"bos_token": "<bos>", "eos_token": "<eos>", "add_bos_token": True, "chat_template": GEMMA_TEMPLATE}),
}


def expect(tokenizer, prompt):
    system, user = prompt.get("system"), prompt["user"]
    if system and tokenizer.chat_template in (None, GEMMA_TEMPLATE):
        system, user = None, f"{system}\n\n{user}"
    rendered = f"Input: {user}\nResponse:"
    if tokenizer.chat_template:
        messages = [{"role": role, "content": text} for role, text in [("system", system), ("user", user)] if text]
        with mock.patch("transformers.utils.chat_template_utils.datetime", now=lambda: datetime(2024, 7, 26)):
            rendered = tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False, thinking_budget=0
            )

    def encode(text):
        return tokenizer.encode(text, add_special_tokens=not tokenizer.chat_template)

    text = rendered + prompt["prefill"]
    answers = [encode(text + label) for label in prompt["labels"]]
    assert all(answer[:-1] == encode(text) for answer in answers)
    return {
        "text": text, "tokens": encode(text), "responseStart": len(encode(rendered)) - 1,
        "labelTokens": [answer[-1] for answer in answers],
    }


def describe(name, config):
    with tempfile.TemporaryDirectory() as folder:
        TOKENIZERS[name].save(f"{folder}/tokenizer.json")
        Path(folder, "tokenizer_config.json").write_text(json.dumps(config))
        # This class takes tokenizer.json as it is written. Transformers 5's LlamaTokenizer replaces its rules.
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    return {"tokenizer": name, "config": config, "expected": [expect(tokenizer, prompt) for prompt in PROMPTS]}


def section(entries):
    return "{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(value, ensure_ascii=False)}" for name, value in entries) + "\n}"


tokenizers = section((name, json.loads(tokenizer.to_str())) for name, tokenizer in TOKENIZERS.items())
styles = section((name, describe(*style)) for name, style in STYLES.items())
head = json.dumps({"transformers": transformers.__version__, "prompts": PROMPTS}, ensure_ascii=False)[:-1]
(Path(__file__).parent.parent / "fixtures/tiny-tokenizers.json").write_text(
    f'{head}, "tokenizers": {tokenizers}, "styles": {styles}}}\n', encoding="utf-8"
)
