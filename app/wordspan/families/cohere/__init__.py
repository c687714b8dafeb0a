"""Cohere Transcribe: a FastConformer encoder, and a Transformer decoder that is prompted."""

from wordspan.families.base import Family
from wordspan.families.cohere.driver import CohereDriver
from wordspan.families.cohere.network import encoder, step
from wordspan.families.cohere.spec import CohereSpec, describe

COHERE = Family(
    CohereSpec,
    describe,
    {"encoder": encoder, "step": step},
    CohereDriver,
    embedding="transf_decoder._embedding.token_embedding.weight",
    # Its caches are 252 MB. The portable runtime reads them in place; Core ML copies its inputs.
    portable=("step",),
    frontend_file="preprocessor_config.json",
)
