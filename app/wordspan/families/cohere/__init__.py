"""Cohere Transcribe: a FastConformer encoder, and a Transformer decoder that is prompted."""

from wordspan.families.base import Family
from wordspan.families.cohere.config import DRIVER, check, describe
from wordspan.families.cohere.driver import AttentionDriver
from wordspan.families.cohere.network import encoder, step
from wordspan.families.nemo_mel import features

COHERE = Family(
    model_type="cohere_asr",
    describe=describe,
    check=check,
    networks={"encoder": encoder, "step": step},
    frontends={"nemo": features},
    drivers={DRIVER: AttentionDriver},
    embedding="transf_decoder._embedding.token_embedding.weight",
    bucketed=("encoder", "step"),
    frontend_file="preprocessor_config.json",
)
