"""Trains a vector with the steering-vectors package, has FaithSteer judge it, and compares their steered answers.

    pip install steering-vectors && npx tsc && python test/oracles/steering_vectors_import.py FOLDER
"""

import sys
from pathlib import Path

import torch
from faithsteer_cli import CLEAN_ONLY, FEW, LAYER, compare, export_splits, faithsteer
from safetensors.torch import load_file
from starter_prompts import MODEL, load_model
from steering_vectors import train_steering_vector

folder = Path(sys.argv[1])
flags = ["--model", MODEL, *FEW, "--out", folder / "run"]
pairs, test = export_splits(folder / "export", *flags)
model, tokenizer = load_model()

texts = [tuple(pair["text"] + pair["labels"][pair[answer]] for answer in ("target", "contrast")) for pair in pairs]
trained = train_steering_vector(model, tokenizer, texts, layers=[LAYER - 3, LAYER], read_token_index=-1)
file = folder / "trained.pt"
torch.save(trained.layer_activations, file)

ours = load_file(next(folder.glob("export/*/activations.safetensors")))
caa = (ours["positive"] - ours["negative"]).mean(0)
print(f"cosine with our CAA: {torch.cosine_similarity(caa, trained.layer_activations[LAYER], dim=0):.6f}")


def p_target(item):
    logits = model(torch.tensor([item["tokens"]])).logits[0, -1]
    return logits[item["labelTokens"]].softmax(0)[item["target"]].item()


def steered_p(item, alpha):
    with trained.apply(model, multiplier=alpha, min_token_index=item["responseStart"]):
        return p_target(item)


base = [p_target(item) for item in test]
[both] = faithsteer("run", *flags, *CLEAN_ONLY, "--vector", file, "--layers", f"{LAYER - 3}-{LAYER}", "--alpha=20")["results"]
compare("two layers", both, base, [steered_p(item, both["alpha"]) for item in test])

del trained.layer_activations[LAYER - 3]
[judged] = faithsteer("run", *flags, "--controls", "none", "--vector", file, "--layer", LAYER)["results"]
print(f"judged: APC {judged['base']['apc']:.3f} to {judged['steered']['apc']:.3f}, {judged['gates']}, {judged['reasons']}")
compare("one layer, at α*", judged, base, [steered_p(item, judged["alpha"]) for item in test])
