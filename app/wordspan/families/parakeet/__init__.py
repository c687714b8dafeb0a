"""NVIDIA's Parakeet TDT: a transducer that predicts each token together with its duration."""

from wordspan.families.base import Family
from wordspan.families.parakeet.driver import TransducerDriver
from wordspan.families.parakeet.network import encoder, step
from wordspan.families.parakeet.spec import ParakeetSpec, describe

PARAKEET = Family(
    ParakeetSpec,
    describe,
    {"encoder": encoder, "step": step},
    TransducerDriver,
    embedding="decoder.embedding.weight",
)
