"""NVIDIA's Parakeet TDT: a transducer that predicts each token together with its duration."""

from wordspan.families.base import Family
from wordspan.families.nemo_mel import features
from wordspan.families.parakeet.config import DRIVER, check, describe
from wordspan.families.parakeet.driver import TransducerDriver
from wordspan.families.parakeet.network import encoder, step

PARAKEET = Family(
    model_type="parakeet_tdt",
    describe=describe,
    check=check,
    networks={"encoder": encoder, "step": step},
    frontends={"nemo": features},
    drivers={DRIVER: TransducerDriver},
    embedding="decoder.embedding.weight",
)
