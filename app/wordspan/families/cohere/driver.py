"""Cohere's encoder and prompt, for the attention driver."""

from collections.abc import Sequence

from wordspan.arrays import Floats
from wordspan.errors import ModelError
from wordspan.families.attention.driver import AttentionDriver
from wordspan.families.base import Resources
from wordspan.families.cohere.prompt import prompt_ids
from wordspan.families.cohere.spec import CohereSpec
from wordspan.families.fastconformer import encode_samples


class CohereDriver(AttentionDriver[CohereSpec]):
    def __init__(self, resources: Resources[CohereSpec]) -> None:
        super().__init__(resources)
        try:
            self._prompts = {
                language: prompt_ids(resources.vocabulary, language)
                for language in resources.spec.languages
            }
        except ValueError as error:
            raise ModelError(f"The model can't be prompted: {error}.") from error

    def encode(self, samples: Floats) -> Floats:
        return encode_samples(samples, self.resources.spec, self.resources.sessions["encoder"])

    def prompt(self, language: str) -> Sequence[int]:
        return self._prompts[language]
