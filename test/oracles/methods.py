"""Writes test/fixtures/methods.safetensors: real activations, and the directions that scikit-learn gets from them.

    pip install torch transformers scikit-learn && python test/oracles/methods.py
"""

import numpy as np
import torch
from safetensors.numpy import save_file
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.linear_model import LogisticRegression
from starter_prompts import FIXTURES, label_ids, load_model, prompt_ids, read_starter

LAYER, PAIRS = 15, 24


def directions(positive, negative):
    both, differences = np.vstack([positive, negative]), positive - negative
    labels = np.repeat([1, 0], len(positive))
    found = {
        "caa": differences.mean(0),
        "pca": PCA(1, svd_solver="full").fit(differences).components_[0],
        "pca-uncentred": TruncatedSVD(1, algorithm="arpack").fit(differences).components_[0],
        "toppc": PCA(1, svd_solver="full").fit(both).components_[0],
        "iti": LogisticRegression(C=1, tol=1e-10, max_iter=100_000).fit(both, labels).coef_[0],
    }
    return {name: vector * np.sign(vector @ found["caa"]) for name, vector in found.items()}


if __name__ == "__main__":
    model, tokenizer = load_model()
    pairs = []
    for item in read_starter("uncertainty/data.jsonl")[:PAIRS]:
        labels = label_ids(tokenizer, item)
        answers = [labels[item["target"]], labels[1 - item["target"]]]
        with torch.no_grad():
            ids = torch.tensor([prompt_ids(tokenizer, item["text"]) + [answer] for answer in answers])
            pairs.append(model.model(ids, output_hidden_states=True).hidden_states[LAYER + 1][:, -1].numpy())
    positive, negative = np.stack(pairs, axis=1).astype(np.float64)
    tensors = {"positive": positive, "negative": negative, **directions(positive, negative)}
    save_file({name: np.ascontiguousarray(values, np.float32) for name, values in tensors.items()}, FIXTURES / "methods.safetensors")
