from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest

from support.embedder import embedder_folder
from wordspan.audio.sample import read_sample
from wordspan.audio.windows import Window
from wordspan.bundles import speaker_models
from wordspan.inference.recognition import Recognition
from wordspan.jobs import hypotheses
from wordspan.options import Options
from wordspan.warnings import Kind, TranscriptWarning


def exactly(value):
    """With the types of numbers, since arithmetic in float32 would give another answer."""
    if is_dataclass(value):
        return {field.name: exactly(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, list | tuple):
        return list(map(exactly, value))
    return value, isinstance(value, np.float32)


@pytest.mark.parametrize(
    ("fixture", "classes"), [("transcriber", (0, 5)), ("parakeet_transcriber", ())]
)
def test_a_hypothesis_comes_back_to_the_last_bit(fixture, classes, request):
    models = request.getfixturevalue(fixture)._executor.models
    files, options = (
        speaker_models.fetch(embedder_folder()),
        Options(keywords=["plays"], speakers="auto"),
    )
    task = Recognition(next(iter(models)), options, classes, speaker_files=files)
    [found] = task(models, [Window(0, read_sample())])
    warning = TranscriptWarning(Kind.TOKEN_LIMIT, facts={"limit": 9})
    found = replace(found, warnings=(warning,), missed=((1, 2),))
    assert found.phrases
    assert exactly(hypotheses.decode(hypotheses.encode(found))) == exactly(found)
