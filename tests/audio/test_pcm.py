import io

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from support.live import pcm, pieces
from support.media import speech
from wordspan.audio.pcm import PcmFormat, PcmReader, decode

RATE = 16_000


@given(st.sampled_from([8000, 16_000, 44_100]), st.integers(1, 3), st.integers(7, 9999))
@settings(max_examples=20)
def test_a_sample_may_be_split_between_pieces(rate, channels, size):
    data = pcm(np.repeat(speech(rate)[: rate // 2], channels))

    def read(chunks):
        reader = PcmReader(PcmFormat(rate, channels=channels), RATE)
        return np.concatenate([*map(reader.feed, chunks), reader.flush()])

    assert np.array_equal(read([data]), read(pieces(data, size)))
    assert len(read([data])) == RATE // 2


@pytest.mark.parametrize(
    ("encoding", "theirs"),
    [("ulaw", "ULAW"), ("alaw", "ALAW"), ("s16", "PCM_16"), ("s24", "PCM_24"), ("s32", "PCM_32")],
)
def test_every_code_decodes_as_in_libsndfile(encoding, theirs):
    data = bytes(range(256)) * 3
    raw = {"samplerate": 8000, "channels": 1, "format": "RAW", "endian": "LITTLE"}
    expected, _ = soundfile.read(io.BytesIO(data), dtype="float32", subtype=theirs, **raw)
    assert np.array_equal(decode(data, encoding), expected)
