"""Whisper's driver. It finds each window's language, and then transcribes or translates it."""

from collections.abc import Sequence

import numpy as np

from wordspan.arrays import Floats
from wordspan.audio.windows import Window
from wordspan.families.attention.decoder import Decoder
from wordspan.families.attention.driver import timed, without_loop
from wordspan.families.attention.greedy import generate
from wordspan.families.attention.silence import trim_to_voice
from wordspan.families.base import Hypothesis, Resources, finite
from wordspan.families.whisper.features import features
from wordspan.families.whisper.rules import Rules
from wordspan.families.whisper.spec import WhisperSpec
from wordspan.families.whisper.translation import spread_tokens
from wordspan.keywords.tree import keyword_tree
from wordspan.options import Options

LIKELY_NATS = 4.0  # What another language must gain on the recording's, to be taken for a window.


class WhisperDriver:
    def __init__(self, resources: Resources[WhisperSpec]) -> None:
        self.resources, self._spec = resources, resources.spec

    def decode(
        self, windows: Sequence[Floats], options: Options, classes: Sequence[int]
    ) -> list[Hypothesis]:
        return [self._decode(trim_to_voice(samples, self._spec), options) for samples in windows]

    def identify(self, samples: Floats) -> dict[str, float]:
        voice = trim_to_voice(samples, self._spec).samples
        if not len(voice):
            return {}
        logits = self._language_logits(self._started(voice)[1])
        return dict(zip(self._spec.languages, logits - np.logaddexp.reduce(logits), strict=True))

    def _decode(self, window: Window, options: Options) -> Hypothesis:
        if not len(window.samples):
            return Hypothesis([])
        decoder, logits = self._started(window.samples)
        language = options.language or self._likeliest(self._language_logits(logits), options)
        frames = -(-len(window.samples) // self._spec.frame_samples)
        translates = options.task == "translate"
        keywords = keyword_tree(options.keywords, options.written_language)
        rules = Rules(self._spec.decode, frames if translates else None)
        prompt = self._prompt(language, translates)
        [generated] = generate(self.resources, decoder, [frames], prompt, keywords, rules)
        kept, warnings = without_loop(generated, self._spec)
        if translates:
            tokens = spread_tokens(kept.lane, window.samples, self.resources)
        else:
            tokens = timed(kept, self._spec)
        tokens = [token.within(window.start, window.end) for token in tokens]
        return Hypothesis(tokens, language if tokens else None, warnings=warnings)

    def _started(self, samples: Floats) -> tuple[Decoder, Floats]:
        """After the start token, with the logits of the next."""
        mel = features(samples, self._spec.audio)
        inputs = {"features": mel, "mask": np.ones((len(mel), 1), np.float32)}
        decoder = Decoder(self.resources, self.resources.sessions["encoder"].run(inputs))
        [logits], _ = decoder.step([self._spec.decode.start_token_id])
        return decoder, finite(logits)

    def _language_logits(self, logits: Floats) -> Floats:
        ids = self._spec.decode.language_token_ids
        return logits[list(ids)] if ids else np.zeros(1, np.float32)

    def _likeliest(self, logits: Floats, options: Options) -> str:
        scores = dict(zip(self._spec.languages, logits.tolist(), strict=True))
        if options.likely_language in scores:
            scores[options.likely_language] += LIKELY_NATS
        return max(scores, key=scores.__getitem__)

    def _prompt(self, language: str, translates: bool) -> list[int]:
        """After the start token."""
        decode = self._spec.decode
        task = decode.translate_token_id if translates else decode.transcribe_token_id
        if task is None:
            return [decode.no_timestamps_token_id]
        tag = decode.language_token_ids[self._spec.languages.index(language)]
        return [tag, task] if translates else [tag, task, decode.no_timestamps_token_id]
