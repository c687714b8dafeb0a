"""What the rest of the pipeline may know of a family. No other code asks which one it has."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Traits:
    is_frame_synchronous: bool
    """Decoding walks through the frames, so its times are exact enough to stitch windows by."""
    edge_scorers: Literal["ctc", "transducer", "attention"]
    """Which fit moves the edges of its words from their frames to the speech."""
    predicts_durations: bool = False
    """A token's frames cover its sound. Otherwise a long word may have a single frame."""
    can_align: bool = False
    """It gives each frame's log probabilities, in which a known text can be found."""
    needs_language: bool = False
    """It must be told the language, and writes in that alone."""
    finds_language: bool = False
    """It tells a language by its sound, unless it is told, and writes in that alone."""
    pads_to_window: bool = False
    """A moment of audio costs it as much as a whole window."""
    wants_lookahead: bool = False
    """Audio past a cut shows it whether the sentence goes on, and makes it invent nothing."""
    can_start_in_mid_phrase: bool = False
    """It loses no words in a short stretch of running speech, so a partial needs only the tail."""
    guesses_at_edges: bool = False
    """Where audio is cut tightly, it may add the word that it expects there."""
    invents_words: bool = True
    """It may hear words in tones and music."""
    is_sure_without_speech: bool = False
    """It may write whole sentences for silence and noise, with a high confidence."""
    lone_word_padding_s: float = 0.0
    """The silence on either side with which it best hears a single word, if that is known."""
    drops_capitals_with_marks: bool = False
    """Its own style without punctuation is lower case."""
    worker_bytes: float = 250e6
    """What each worker needs for it, beside the shared weights."""
