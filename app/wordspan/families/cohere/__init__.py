"""Cohere Transcribe: a FastConformer encoder, and a Transformer decoder that is prompted."""

from wordspan.families.base import Family
from wordspan.families.cohere.driver import AttentionDriver
from wordspan.families.cohere.network import encoder, step
from wordspan.families.cohere.spec import CohereSpec, describe

COHERE = Family(
    CohereSpec,
    describe,
    {"encoder": encoder, "step": step},
    AttentionDriver,
    embedding="transf_decoder._embedding.token_embedding.weight",
    bucketed=("encoder", "step"),
    frontend_file="preprocessor_config.json",
)
