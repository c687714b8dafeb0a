"""Editing, as Python's callers have it."""

import logging
import os
from pathlib import Path
from typing import Any

from wordspan.audio.recording import Track
from wordspan.audio.source import AudioInput
from wordspan.editing import editor, silencing
from wordspan.editing.edits import Edits
from wordspan.files import written_whole
from wordspan.formats.transcript import Transcript
from wordspan.option_set import takes

log = logging.getLogger(__name__)


@takes(Edits)
def edit(transcript: Transcript, **edits: Any) -> Transcript:
    """A copy, with such as `rename={"A": "Dr. Lee"}` and `hide=["Ana Ruiz"]`.

    What matches nothing, and each near miss of a phrase to hide, is logged as a warning.
    """
    edited = editor.edit(transcript, Edits.parse(edits))
    for line in edited.counted():
        log.info("%s", line)
    for line in edited.complaints():
        log.warning("%s", line)
    return edited.transcript


def silence(
    transcript: Transcript, audio: AudioInput, path: str | os.PathLike[str], *, track: Track = None
) -> None:
    """Write its recording with the hidden words silenced, in the format that `path` ends in.

    Raises `AudioError` for a recording of another length.
    """
    with written_whole(Path(path)) as file:
        silencing.write_silenced(transcript, audio, file, Path(path).suffix[1:], track)
