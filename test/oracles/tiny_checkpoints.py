"""Writes test/fixtures/tiny-checkpoints.json: what Transformers computes on a tiny checkpoint of each family,
and PEFT on a few adapters.

    pip install torch transformers peft && python test/oracles/tiny_checkpoints.py

No weights are stored: test/models/tiny-checkpoint.ts has the same generator as `seeded`.
"""

import json
import re
import tempfile
import zlib
from pathlib import Path

import numpy as np
import peft
import torch
import transformers
from safetensors.torch import load_file, save_file

torch.set_num_threads(1)

TOKENS = [(index * index * 7 + index * 13 + 5) % 384 for index in range(40)]
LABELS = [11, 57, 130, 301]
END_OF_TURN = 333
STEERING = {"layer": 1, "alpha": 6, "tail": 3}

# A batch of prompts of these lengths is scored under each list of interventions, whose vectors are seeded by name.
LENGTHS = [7, 22, 40]


def act(operation, layer, alpha, positions="response", vector="vector", keep_norm=False):
    return {"operation": operation, "layer": layer, "alpha": alpha, "positions": positions, "vector": vector, "keepNorm": keep_norm}


CONDITIONS = [
    [],
    [act("add", 0, -4, "all")],
    [act("add", 1, 6)],
    [act("add", 0, 3, vector="other"), act("add", 2, 8, "all")],
    [act("ablate", layer, 1, "all") for layer in range(3)],
    [act("set", 0, 5), act("cap", 1, -4, vector="other")],
    [act("cap", 1, 0.5, "all"), act("add", 1, 12, vector="other", keep_norm=True)],
]
GENERATION = {"length": 12, "conditions": [0, 1, 2], "tokens": 8, "nearTie": 0.03}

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
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
PHI3 = {**SHAPE, "model_type": "phi3", "pad_token_id": 0, "eos_token_id": 2}
LONGROPE = {"type": "longrope", "short_factor": [1.0, 1.2, 1.5, 2.0, 2.5, 3.0], "long_factor": [1.5, 3.0, 5.0, 9.0, 14.0, 20.0]}
OLMO = {**SHAPE, "eos_token_id": 2, "rope_theta": 500000.0}
EXPERTS = {**SHAPE, "num_experts_per_tok": 2}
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
    "qwen2 with YaRN": {**SHAPE, "model_type": "qwen2", "rope_theta": 1000.0, "max_position_embeddings": 32, "rope_scaling": YARN},
    "mixtral": {**EXPERTS, "model_type": "mixtral", "num_local_experts": 3},
    "qwen3 moe": {
        **EXPERTS, "model_type": "qwen3_moe", "head_dim": 32, "num_experts": 4, "moe_intermediate_size": 32,
        "norm_topk_prob": True, "mlp_only_layers": [],
    },
    "smollm3": {
        **SHAPE, "model_type": "smollm3", "num_hidden_layers": 4, "no_rope_layers": [1, 1, 1, 0], "pad_token_id": 0,
        "bos_token_id": 1, "eos_token_id": 2,
    },
    "granite": {
        **SHAPE, "model_type": "granite", "tie_word_embeddings": True, "attention_multiplier": 0.4,
        "embedding_multiplier": 6.0, "residual_multiplier": 0.7, "logits_scaling": 1.5,
    },
    "phi 3": {**PHI3, "sliding_window": 64},
    "phi 4 mini": {
        **PHI3, "tie_word_embeddings": True, "partial_rotary_factor": 0.75, "rope_theta": 100.0,
        "original_max_position_embeddings": 48, "rope_scaling": LONGROPE,
    },
    "olmo 2": {**OLMO, "model_type": "olmo2"},
    "olmo 3": {
        **OLMO, "model_type": "olmo3", "sliding_window": 8, "rope_scaling": {**YARN, "attention_factor": 1.4},
        "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
    },
}

# In each, block 0 is recurrent. In all but Mamba, block 1 attends.
QWEN35 = {
    **SHAPE, "model_type": "qwen3_5_text", "num_hidden_layers": 4, "head_dim": 32, "full_attention_interval": 2,
    "linear_key_head_dim": 16, "linear_value_head_dim": 16, "linear_num_key_heads": 2, "linear_num_value_heads": 6,
    "rope_parameters": {"rope_type": "default", "rope_theta": 100.0, "partial_rotary_factor": 0.25, "mrope_section": [2, 1, 1]},
}
HYBRIDS = {
    "qwen3.5": QWEN35,
    "qwen3.5 with an image encoder": {
        "model_type": "qwen3_5", "tie_word_embeddings": True,
        "text_config": {
            **QWEN35, "tie_word_embeddings": True, "linear_num_value_heads": 2,
            "rope_parameters": {**QWEN35["rope_parameters"], **YARN},
        },
        "vision_config": {
            "depth": 1, "hidden_size": 8, "intermediate_size": 8, "num_heads": 1, "patch_size": 2, "out_hidden_size": 64,
            "num_position_embeddings": 4,
        },
    },
    "lfm2": {
        **SHAPE, "model_type": "lfm2", "num_hidden_layers": 4, "full_attn_idxs": [1, 2], "block_ff_dim": 100,
        "block_multiple_of": 32, "rope_theta": 100.0,
    },
    "mamba": {"model_type": "mamba", "vocab_size": 384, "hidden_size": 64, "num_hidden_layers": 3, "tie_word_embeddings": False},
}

ADAPTERS = {
    "plain": ("llama", {"r": 6, "lora_alpha": 3, "target_modules": "all-linear"}),
    "rsLoRA with patterns": ("qwen2", {
        "r": 4, "lora_alpha": 2, "use_rslora": True, "target_modules": ["q_proj", "k_proj", "down_proj"], "bias": "all",
        "rank_pattern": {"k_proj": 2, "^model.layers.1.mlp.down_proj": 8}, "alpha_pattern": {r"layers\.[02]\..*q_proj": 5},
    }),
    "DoRA": ("llama 3", {"r": 4, "lora_alpha": 4, "use_dora": True, "target_modules": ["q_proj", "v_proj", "up_proj"]}),
    "on transposed matrices": ("gpt2", {"r": 4, "lora_alpha": 4, "fan_in_fan_out": True, "target_modules": ["c_attn", "c_proj"]}),
    "on a tied embedding": ("llama 3", {"r": 4, "lora_alpha": 4, "target_modules": ["embed_tokens", "v_proj"]}),
    "with modules_to_save": ("gemma 3", {"r": 4, "target_modules": ["o_proj"], "modules_to_save": ["embed_tokens", "input_layernorm"]}),
    "with weight tying": ("gemma 2", {"r": 4, "target_modules": ["o_proj"], "modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}),
    "with more tokens": ("llama", {"r": 4, "target_modules": ["lm_head"], "modules_to_save": ["embed_tokens"], "vocab_size": 400}),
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
    kind = transformers.AutoModelForImageTextToText if config["model_type"] == "qwen3_5" else transformers.AutoModelForCausalLM
    kind.from_config(transformers.AutoConfig.from_pretrained(folder)).save_pretrained(folder / "blank")
    shapes = reseed(folder / "blank/model.safetensors", folder / "model.safetensors")
    # Only eager attention applies Gemma 2's soft cap.
    model, report = kind.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True)
    assert not report["missing_keys"] and not report["unexpected_keys"], report
    return model.eval(), shapes


def reseed(blank, path):
    """Gives the shapes, with a * for the block where every block has the tensor in that shape."""
    shapes = {name: list(tensor.shape) for name, tensor in load_file(blank).items()}
    save_file({name: seeded(name, shape) for name, shape in shapes.items()}, path)

    def pattern(name):
        starred = re.sub(r"((?:(?:model|backbone)\.layers|\.h)\.)\d+", r"\1*", name)
        return starred if all(shapes.get(starred.replace("*", str(layer))) == shapes[name] for layer in range(depth)) else name

    depth = 4 if any(".layers.3." in name for name in shapes) else 3
    return {pattern(name): shape for name, shape in shapes.items()}


def intervene(hidden, operation, alpha, vector, keepNorm, **_):
    v = seeded(vector, [hidden.shape[-1]])
    u = v / v.norm()
    p = (hidden @ u)[:, None]
    changed = hidden + {
        "add": alpha * v,
        "ablate": -alpha * p * u,
        "set": (alpha * v.norm() - p) * u,
        "cap": (p.clamp(max=alpha * v.norm()) - p) * u,
    }[operation]
    return changed * hidden.norm(dim=-1, keepdim=True) / changed.norm(dim=-1, keepdim=True) if keepNorm else changed


@torch.no_grad()
def forward(model, tokens, condition, prompt_length):
    """The last token's logits, and its residual after each block."""
    body = getattr(model.base_model, "language_model", model.base_model)
    blocks = list(body.h if hasattr(body, "h") else body.layers)
    residuals = []

    def tap(block, _inputs, output):
        hidden = output[0] if isinstance(output, tuple) else output
        for each in condition:
            start = 0 if each["positions"] == "all" else prompt_length - STEERING["tail"]
            if block is blocks[each["layer"]]:
                hidden[0, start:] = intervene(hidden[0, start:], **each)
        residuals.append(rounded(hidden[0, -1]))

    hooks = [block.register_forward_hook(tap) for block in blocks]
    logits = model(torch.tensor([tokens])).logits[0, -1]
    for hook in hooks:
        hook.remove()
    return logits, residuals


def score(model, condition, length=len(TOKENS)):
    """The residual is that of block 2, which is the last in most."""
    logits, residuals = forward(model, TOKENS[:length], condition, length)
    return {"logProbs": rounded(logits[LABELS].log_softmax(0)), "lastResidual": residuals[2]}


def generate(model, condition):
    """The greedy tokens, up to the first near-tie or the end of the turn."""
    length, new = GENERATION["length"], []
    while len(new) < GENERATION["tokens"] and END_OF_TURN not in new:
        best = forward(model, TOKENS[:length] + new, condition, length)[0].topk(2)
        if best.values[0] - best.values[1] < GENERATION["nearTie"]:
            break
        new.append(best.indices[0].item())
    return new


def rounded(tensor):
    return [round(value, 4) for value in tensor.tolist()]


def measure(model):
    return {
        "unsteered": score(model, []),
        "steered": score(model, [act("add", STEERING["layer"], STEERING["alpha"])]),
        "batch": [[score(model, condition, length)["logProbs"] for condition in CONDITIONS] for length in LENGTHS],
        "generated": [generate(model, CONDITIONS[index]) for index in GENERATION["conditions"]],
    }


def describe(config):
    with tempfile.TemporaryDirectory() as folder:
        model, shapes = load(config, Path(folder))
        return {"config": config, "shapes": shapes, **measure(model)}


def describe_adapter(adapter):
    """PEFT writes the config and decides the tensors, and then runs the adapter without merging it."""
    base, settings = adapter[0], dict(adapter[1])
    vocab_size = settings.pop("vocab_size", None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def fresh():
            model = load(CONFIGS[base], folder)[0]
            if vocab_size:
                model.resize_token_embeddings(vocab_size)
            return model

        peft.get_peft_model(fresh(), peft.LoraConfig(task_type="CAUSAL_LM", **settings)).save_pretrained(folder / "adapter")
        weights = folder / "adapter/adapter_model.safetensors"
        shapes = reseed(weights, weights)
        config = json.loads((folder / "adapter/adapter_config.json").read_text())
        config.update(base_model_name_or_path=None, target_modules=sorted(config["target_modules"]))
        model = peft.PeftModel.from_pretrained(fresh(), folder / "adapter").eval().get_base_model()
        return {"base": base, "config": config, "shapes": shapes, **measure(model)}


def section(name, describe, cases):
    return f'"{name}": {{\n' + ",\n".join(f"{json.dumps(key)}: {json.dumps(describe(case))}" for key, case in cases.items()) + "\n}"


if __name__ == "__main__":
    head = {
        "transformers": transformers.__version__, "peft": peft.__version__, "tokens": TOKENS, "labels": LABELS,
        "steering": STEERING, "lengths": LENGTHS, "conditions": CONDITIONS, "generation": GENERATION,
    }
    sections = [section("models", describe, CONFIGS), section("hybrids", describe, HYBRIDS), section("adapters", describe_adapter, ADAPTERS)]
    (Path(__file__).parent.parent / "fixtures/tiny-checkpoints.json").write_text(f"{json.dumps(head)[:-1]}, {', '.join(sections)}}}\n")
