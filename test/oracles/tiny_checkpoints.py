"""Writes test/fixtures/tiny-checkpoints.json: what Transformers computes on a tiny checkpoint of each family.

    pip install torch transformers && python test/oracles/tiny_checkpoints.py

No weights are stored: test/models/tiny-checkpoint.ts has the same generator as `seeded`.
"""

import json
import re
import tempfile
import zlib
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file

torch.set_num_threads(1)

TOKENS = [(index * index * 7 + index * 13 + 5) % 384 for index in range(40)]
LABELS = [11, 57, 130, 301]
STEERING = {"layer": 1, "alpha": 6, "tail": 3}

SHAPE = {
    "vocab_size": 384, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 3,
    "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 256,
}
LLAMA3_ROPE = {
    "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
GEMMA = {**SHAPE, "head_dim": 32}
WINDOWED = {**GEMMA, "query_pre_attn_scalar": 32, "sliding_window": 8}
GEMMA3 = {
    **WINDOWED, "sliding_window_pattern": 2, "rope_theta": 500.0, "rope_local_base_freq": 20.0,
    "rope_scaling": {"rope_type": "linear", "factor": 4.0},
}
CONFIGS = {
    "llama": {**SHAPE, "model_type": "llama", "rms_norm_eps": 1e-3},
    "llama with linear rope": {
        **SHAPE, "model_type": "llama", "head_dim": 32, "rope_scaling": {"type": "linear", "factor": 4.0},
    },
    "llama 3": {
        **SHAPE, "model_type": "llama", "tie_word_embeddings": True, "rope_theta": 100.0, "rope_scaling": LLAMA3_ROPE,
    },
    "llama 3 saved by Transformers 5": {
        **SHAPE, "model_type": "llama", "rope_parameters": {**LLAMA3_ROPE, "rope_theta": 100.0},
    },
    "mistral": {**SHAPE, "model_type": "mistral", "sliding_window": len(TOKENS)},
    "qwen2": {**SHAPE, "model_type": "qwen2", "rope_theta": 1000.0, "sliding_window": 8, "use_sliding_window": False},
    "qwen3": {**SHAPE, "model_type": "qwen3", "head_dim": 32, "tie_word_embeddings": True},
    "gemma": {**GEMMA, "model_type": "gemma", "hidden_act": "gelu", "num_key_value_heads": 1},
    "gemma 2": {**WINDOWED, "model_type": "gemma2", "attn_logit_softcapping": 5.0, "final_logit_softcapping": 4.0},
    "gemma 3": {**GEMMA3, "model_type": "gemma3_text"},
    "gemma 3 saved by Transformers 5": {
        **WINDOWED, "model_type": "gemma3_text",
        "layer_types": ["sliding_attention", "sliding_attention", "full_attention"],
        "rope_parameters": {
            "full_attention": {"rope_type": "linear", "factor": 4.0, "rope_theta": 500.0},
            "sliding_attention": {"rope_type": "default", "rope_theta": 20.0},
        },
    },
    "gemma 3 with an image encoder": {
        "model_type": "gemma3", "text_config": {**GEMMA3, "model_type": "gemma3_text"}, "mm_tokens_per_image": 1,
        "vision_config": {
            "hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1,
            "image_size": 4, "patch_size": 4, "vision_use_head": False,
        },
    },
    "gpt2": {"model_type": "gpt2", "vocab_size": 384, "n_embd": 64, "n_layer": 3, "n_head": 4, "n_positions": 256},
}


def seeded(name, shape):
    """Numbers that f16 and bf16 hold exactly: from 0.25 to 1.25 for a norm, else from -0.25 to 0.25."""
    bits = np.arange(np.prod(shape), dtype=np.uint32) * np.uint32(0x9E3779B1) + np.uint32(zlib.crc32(name.encode()))
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    steps = torch.tensor((bits >> 25).astype(np.float32)).reshape(shape)
    return (steps + 32) / 128 if len(shape) == 1 and name.endswith("weight") else (steps - 64) / 256


def load(config, folder):
    """Transformers decides the tensors' names and shapes, and then reads the files that the tests also write."""
    (folder / "config.json").write_text(json.dumps(config))
    blank = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained(folder))
    blank.save_pretrained(folder / "blank")
    shapes = {name: list(tensor.shape) for name, tensor in load_file(folder / "blank/model.safetensors").items()}
    save_file({name: seeded(name, shape) for name, shape in shapes.items()}, folder / "model.safetensors")
    # Only eager attention applies Gemma 2's soft cap.
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    assert not report["missing_keys"] and not report["unexpected_keys"], report
    return model.eval(), shapes


@torch.no_grad()
def run(model, alpha):
    body = getattr(model.base_model, "language_model", model.base_model)
    blocks = body.h if hasattr(body, "h") else body.layers
    residuals = []

    def tap(block, _inputs, output):
        hidden = output[0] if isinstance(output, tuple) else output
        if block is blocks[STEERING["layer"]]:
            hidden[0, -STEERING["tail"]:] += alpha * seeded("vector", [hidden.shape[-1]])
        residuals.append(rounded(hidden[0, -1]))

    hooks = [block.register_forward_hook(tap) for block in blocks]
    logits = model(torch.tensor([TOKENS])).logits[0, -1]
    for hook in hooks:
        hook.remove()
    return {"logProbs": rounded(logits[LABELS].log_softmax(0)), "lastResidual": residuals[-1]}


def rounded(tensor):
    return [round(value, 4) for value in tensor.tolist()]


def describe(config):
    with tempfile.TemporaryDirectory() as folder:
        model, shapes = load(config, Path(folder))
        in_any_block = {re.sub(r"((?:model\.layers|\.h)\.)\d+", r"\1*", name): shape for name, shape in shapes.items()}
        return {"config": config, "shapes": in_any_block, "unsteered": run(model, 0), "steered": run(model, STEERING["alpha"])}


fixture = {"transformers": transformers.__version__, "tokens": TOKENS, "labels": LABELS, "steering": STEERING}
lines = [f"{json.dumps(name)}: {json.dumps(describe(config))}" for name, config in CONFIGS.items()]
text = json.dumps(fixture)[:-1] + ', "models": {\n' + ",\n".join(lines) + "\n}}\n"
(Path(__file__).parent.parent / "fixtures/tiny-checkpoints.json").write_text(text)
