"""Which tokens Whisper may write next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordspan.arrays import Floats
from wordspan.families.whisper.spec import WhisperDecode


@dataclass(frozen=True)
class Rules:
    decode: WhisperDecode
    last_frame: int | None = None
    """Given this, it writes each segment between two timestamps, of which none is later."""

    def __call__(self, written: Sequence[int], logits: Floats) -> Floats:
        decode, logits = self.decode, logits.copy()
        first_time = decode.no_timestamps_token_id + 1
        logits[list(decode.suppress_token_ids)] = -np.inf
        logits[decode.eos_token_id + 1 : first_time] = -np.inf
        if not written:
            logits[list(decode.begin_suppress_token_ids)] = -np.inf
        if self.last_frame is None:
            logits[first_time:] = -np.inf
        else:
            logits[first_time + self.last_frame + 1 :] = -np.inf
            self._pair_times([token - first_time for token in written], logits, first_time)
        return logits

    def _pair_times(self, frames: Sequence[int], logits: Floats, first_time: int) -> None:
        """`frames` has a negative number for each token of text."""
        end_id, text, times = self.decode.eos_token_id, logits[:first_time], logits[first_time:]
        stamps = [frame for frame in frames if frame >= 0]
        is_open = len(stamps) % 2
        times[: stamps[-1] + is_open if stamps else 0] = -np.inf
        if not is_open:
            text[:end_id] = -np.inf
        elif frames[-1] >= 0:
            times[:] = -np.inf
        # The chance of a timestamp is shared among its neighbours.
        if np.logaddexp.reduce(times) > text.max():
            text[:] = -np.inf
