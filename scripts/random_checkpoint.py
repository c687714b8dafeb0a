"""Write a checkpoint of random weights, to build and time a model whose own can't be had.

    .venv/bin/python scripts/random_checkpoint.py FOLDER OUT

FOLDER holds the model's JSON files and `tensors.tsv`, whose columns are a tensor's `name`, its
safetensors `dtype`, and its `shape` as a JSON list.
"""

import argparse
import csv
import json
import math
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

DTYPES = {"BF16": ml_dtypes.bfloat16, "F32": np.float32, "I64": np.int64}


def random_tensor(name: str, shape: list[int], rng: np.random.Generator) -> np.ndarray:
    """Scaled so that activations neither fade nor grow from layer to layer."""
    noise = rng.random(shape, np.float32) * 2 - 1
    if len(shape) > 1:
        return noise * math.sqrt(3 / math.prod(shape[1:]))
    return np.asarray(noise / 10 + name.endswith(("weight", "running_var")))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    args, rng, tensors = parser.parse_args(), np.random.default_rng(0), {}
    args.out.mkdir(parents=True)
    for path in args.folder.glob("*.json"):
        shutil.copyfile(path, args.out / path.name)
    with (args.folder / "tensors.tsv").open() as listing:
        for row in csv.DictReader(listing, delimiter="\t"):
            tensor = random_tensor(row["name"], json.loads(row["shape"]), rng)
            tensors[row["name"]] = tensor.astype(DTYPES[row["dtype"]])
    save_file(tensors, args.out / "model.safetensors")


if __name__ == "__main__":
    main()
