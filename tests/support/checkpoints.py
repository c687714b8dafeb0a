"""Small checkpoints: a random Granite made here, and a trained digit model where it is at hand."""

import json
import shutil

import numpy as np
from safetensors.numpy import save_file

from support.speech import shared

WIDTH, HEADS, LAYERS, MELS = 32, 2, 4, 20
PIECES = ["<unk>", *(f"▁{letter}" for letter in "abcdefghijklmno")]


def digits():
    return shared("models/digits-tdt")


def digits_cohere():
    return shared("models/digits-cohere")


def expected_rows(checkpoint):
    """What transformers makes of each clip, with the clip's whole path."""
    rows = map(json.loads, (checkpoint / "expected.jsonl").read_text("utf-8").splitlines())
    return [row | {"audio": shared("speech") / row["audio"]} for row in rows]


def writable_copy(folder, destination):
    shutil.copytree(folder, destination, copy_function=shutil.copyfile)
    for path in (destination, *destination.rglob("*")):
        path.chmod(0o755)
    return destination


def edit_json(path, key, value):
    """Set a dotted key; `None` deletes it."""
    root = node = json.loads(path.read_text())
    *parents, last = key.split(".")
    for parent in parents:
        node = node[int(parent) if parent.isdigit() else parent]
    if value is None:
        del node[last]
    else:
        node[last] = value
    path.write_text(json.dumps(root))


def random_granite(folder, loudness=1.0):
    """`loudness` scales the first activations, which LayerNorm should then not mind."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    tensors = {
        f"encoder.{name}": rng.normal(0, shape[-1] ** -0.5, shape).astype(np.float32)
        for name, shape in _granite_shapes().items()
    }
    for name, tensor in tensors.items():
        if name.endswith("running_var") or ("norm" in name and name.endswith("weight")):
            tensors[name] = 1 + np.abs(tensor)
    tensors["encoder.input_linear.weight"] *= loudness
    save_file(tensors, folder / "model.safetensors")
    encoder = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    encoder |= {"hidden_act": "silu", "subsample_layers": [0, 1], "context_size": 16}
    frontend = {"sampling_rate": 16000, "n_fft": 512, "win_length": 400, "hop_length": 160}
    frontend |= {"num_mel_bins": MELS, "delta_win_length": 3, "logmel_floor_db": 8.0}
    classes = {"vocab_size": len(PIECES), "pad_token_id": 0}
    files = {
        "config.json": {"model_type": "granite_speech5_ctc", "encoder_config": encoder} | classes,
        "processor_config.json": {"feature_extractor": frontend},
        "tokenizer.json": {"model": {"vocab": [[p, 0.0] for p in PIECES]}, "added_tokens": []},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def _granite_shapes():
    w, vocab = WIDTH, len(PIECES)
    layers = {"input_linear": (w, 4 * MELS), "out": (vocab, w), "out_mid": (w, vocab)}
    block = {"conv.pointwise_lin1": (4 * w, w), "conv.pointwise_lin2": (w, 2 * w)}
    block |= {"conv.norm": (2 * w,), "self_attn.o_proj": (w, w)}
    block |= {f"feed_forward{i}.linear{j}": (w, w) for i in "12" for j in "12"}
    norms = "feed_forward1", "self_att", "conv", "feed_forward2", "out"
    block |= {f"norm_{name}": (w,) for name in norms}
    unbiased = {f"self_attn.{name}_proj.weight": (w, w) for name in "qkv"}
    unbiased |= {f"conv.norm.running_{name}": (2 * w,) for name in ("mean", "var")}
    unbiased |= {"conv.depthwise_conv.weight": (2 * w, 1, 7)}
    unbiased |= {"self_attn.rel_pos_emb.weight": (65, w // HEADS)}
    shapes = {}
    for index in range(LAYERS):
        layers |= {f"layers.{index}.{name}": shape for name, shape in block.items()}
        shapes |= {f"layers.{index}.{name}": shape for name, shape in unbiased.items()}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes
