"""Writes tiny hybrid and recurrent models as llama.cpp's own converter makes them, with what Transformers computes.

    pip install torch transformers peft && python test/oracles/hybrid_ggufs.py LLAMA_CPP_SOURCE FOLDER
    FAITHSTEER_GGUFS=FOLDER npx vitest run test/models/parity -t "from llama.cpp"

These are the families that FaithSteer runs but does not convert. The test gives each file a vocabulary.
"""

import json
import sys
import tempfile
from pathlib import Path

SOURCE, FOLDER = map(Path, sys.argv[1:3])
sys.path[:0] = [str(SOURCE), str(SOURCE / "gguf-py")]

import conversion
import gguf
from tiny_checkpoints import EXPERTS, QWEN35, SHAPE, load, measure

DELTA_EXPERTS = {
    **QWEN35, "num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32, "shared_expert_intermediate_size": 32,
}
MAMBA2 = {"mamba_n_heads": 4, "mamba_d_head": 32, "mamba_d_state": 16, "mamba_n_groups": 1, "mamba_chunk_size": 16}
CONFIGS = {
    "Granite 4": {
        **SHAPE, **MAMBA2, "model_type": "granitemoehybrid", "layer_types": ["mamba", "attention", "mamba"],
        "num_local_experts": 0, "num_experts_per_tok": 0, "shared_intermediate_size": 96, "position_embedding_type": "nope",
        "attention_multiplier": 0.25, "embedding_multiplier": 2.0, "residual_multiplier": 0.7, "logits_scaling": 1.5,
    },
    "Nemotron-H": {
        **SHAPE, "model_type": "nemotron_h", "num_hidden_layers": 4, "hybrid_override_pattern": "M*-M", "head_dim": 16,
        "mamba_num_heads": 4, "mamba_head_dim": 32, "ssm_state_size": 16, "n_groups": 1, "chunk_size": 16, "rms_norm_eps": 1e-5,
    },
    "Falcon-H1": {**SHAPE, **MAMBA2, "model_type": "falcon_h1", "mamba_d_ssm": 128, "head_dim": 16},
    "Jamba": {
        **EXPERTS, "model_type": "jamba", "num_experts": 1, "num_experts_per_tok": 1, "attn_layer_period": 2,
        "attn_layer_offset": 1, "use_mamba_kernels": False,
    },
    "Qwen3-Next": {
        **DELTA_EXPERTS, "model_type": "qwen3_next",
        "rope_parameters": {"rope_type": "default", "rope_theta": 100.0, "partial_rotary_factor": 0.25},
    },
    "Qwen3.5-MoE": {**DELTA_EXPERTS, "model_type": "qwen3_5_moe_text"},
    "Mamba 2": {
        "model_type": "mamba2", "vocab_size": 384, "hidden_size": 64, "num_hidden_layers": 3, "num_heads": 4,
        "head_dim": 32, "state_size": 16, "n_groups": 1, "chunk_size": 16,
    },
}


def write(name, config):
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder)
        model, _ = load(config, checkpoint)
        hparams = {**json.loads((checkpoint / "blank/config.json").read_text()), **config}
        (checkpoint / "config.json").write_text(json.dumps(hparams))
        if config["model_type"] == "nemotron_h":
            # From these defaults of Transformers the converter would take it for the kind that has experts.
            for field in ["num_experts_per_tok", "n_routed_experts", "n_group", "topk_group", "layers_block_type"]:
                del hparams[field]
        kind = conversion.get_model_class(type(model).__name__)
        kind.no_mtp = True
        converter = kind(checkpoint, gguf.LlamaFileType.ALL_F32, FOLDER / f"{name}.gguf", hparams=hparams)
        converter.set_vocab = lambda: converter.gguf_writer.add_tokenizer_model("none")
        converter.write()
        (FOLDER / f"{name}.json").write_text(json.dumps(measure(model)))


FOLDER.mkdir(exist_ok=True)
for name, config in CONFIGS.items():
    write(name, config)
