"""What Wordspan is timed against. Each peer has a process of its own, as it would in use."""

import multiprocessing
import os
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from machine import memory_mb

from wordspan.arrays import Floats
from wordspan.audio.sample import SAMPLE_RATE, read_sample
from wordspan.backends.machine import usable_cores
from wordspan.bundles.cache import create_once, entry
from wordspan.bundles.source import catalogue

Transcribe = Callable[[Floats], str]
PEERS = ("transformers", "faster-whisper", "onnx-asr", "sherpa-onnx")


@dataclass(frozen=True)
class Contestant:
    name: str
    transcribe: Transcribe
    start_s: float
    memory_mb: Callable[[], float]


@cache
def transformers_model(model: str, dtype_name: str) -> Transcribe:
    import torch
    import transformers

    warnings.filterwarnings("ignore", module="transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    manifest, dtype = catalogue()[model], getattr(torch, dtype_name)
    pinned = {"pretrained_model_name_or_path": manifest.source, "revision": manifest.revision}
    kind = {"ctc": "AutoModelForCTC", "transducer": "AutoModelForTDT"}[
        manifest.spec.decode.pipeline
    ]
    frontend = transformers.AutoProcessor.from_pretrained(**pinned)
    network = getattr(transformers, kind).from_pretrained(**pinned, dtype=dtype)

    def transcribe(samples: Floats) -> str:
        output = network.generate(**frontend([samples], sampling_rate=SAMPLE_RATE).to(dtype))
        ids = getattr(output, "sequences", output)
        return frontend.batch_decode(ids, skip_special_tokens=True)[0]

    return transcribe


def converted_whisper(source: str, revision: str) -> Path:
    """OpenAI's own weights, in CTranslate2's format."""

    def convert(folder: Path) -> None:
        from ctranslate2.converters import TransformersConverter

        files = ["tokenizer.json", "preprocessor_config.json"]
        converter = TransformersConverter(source, copy_files=files, revision=revision)
        converter.convert(str(folder), quantization="int8", force=True)

    create_once(folder := entry("faster-whisper", source, revision), convert, {})
    return folder


@cache
def faster_whisper_model(folder: Path):
    from faster_whisper import WhisperModel

    return WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=usable_cores())


def faster_whisper(folder: Path) -> Transcribe:
    """Greedy and told the language, which is its fastest."""
    model = faster_whisper_model(folder)

    def transcribe(samples: Floats) -> str:
        segments, _ = model.transcribe(samples, language="en", beam_size=1, temperature=0)
        return "".join(segment.text for segment in segments)

    return transcribe


def parakeet_for_peers() -> Path:
    from nemo_layout import convert

    create_once(folder := entry("parakeet-in-nemo-layout"), convert, {})
    return folder


@cache
def onnx_asr(folder: Path) -> Transcribe:
    import onnx_asr

    return onnx_asr.load_model(
        "nemo-conformer-tdt", folder, providers=["CPUExecutionProvider"]
    ).recognize


@cache
def sherpa_onnx(folder: Path) -> Transcribe:
    from sherpa_onnx import OfflineRecognizer

    files = "encoder-model.onnx", "decoder.onnx", "joiner.onnx", "vocab.txt"
    recognizer = OfflineRecognizer.from_transducer(
        *(str(folder / file) for file in files), usable_cores(), model_type="nemo_transducer"
    )

    def transcribe(samples: Floats) -> str:
        (stream := recognizer.create_stream()).accept_waveform(SAMPLE_RATE, samples)
        recognizer.decode_stream(stream)
        return stream.result.text

    return transcribe


def start_peer(name: str, model: str) -> AbstractContextManager[Contestant]:
    if name == "transformers":
        dtype = faster_dtype(model)
        return peer(f"transformers in {dtype}", partial(transformers_model, model, dtype))
    if name == "faster-whisper":
        small = catalogue()["whisper-small"]
        folder = converted_whisper(small.source, small.revision)
        return peer("faster-whisper small in int8", partial(faster_whisper, folder))
    load = onnx_asr if name == "onnx-asr" else sherpa_onnx
    return peer(f"{name}, Parakeet in int8", partial(load, parakeet_for_peers()))


def _run(load: Callable[[], Transcribe], samples: Floats) -> str:
    return load()(samples)


@contextmanager
def peer(name: str, load: Callable[[], Transcribe]) -> Iterator[Contestant]:
    """It has started once it has transcribed a moment of speech, as our workers have."""
    started = time.perf_counter()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:

        def transcribe(samples: Floats) -> str:
            return process.submit(_run, load, samples).result()

        transcribe(read_sample()[:24_000])
        start_s, pid = time.perf_counter() - started, process.submit(os.getpid).result()
        yield Contestant(name, transcribe, start_s, partial(memory_mb, pid))


def faster_dtype(model: str) -> str:
    """It depends on the processor."""

    def seconds(dtype: str) -> float:
        with peer(dtype, partial(transformers_model, model, dtype)) as contestant:
            started = time.perf_counter()
            contestant.transcribe(read_sample())
            return time.perf_counter() - started

    return min(("float32", "bfloat16"), key=seconds)
