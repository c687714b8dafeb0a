"""Logging for Wordspan's own processes. The library alone configures none."""

import importlib
import logging

from wordspan.errors import ModelError


def log_to_stderr() -> None:
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("wordspan").setLevel(logging.INFO)
    # The hub logs every retry of a failing download. We report the failure once, with its remedy.
    logging.getLogger("huggingface_hub.utils").setLevel(logging.ERROR)
    logging.getLogger("huggingface_hub.file_download").setLevel(logging.ERROR)


def import_coremltools() -> None:
    """Import it quietly: it warns of each framework and native part that we have no use for."""
    logging.getLogger("coremltools").setLevel(logging.ERROR)
    try:
        importlib.import_module("coremltools")
    except ImportError as error:
        raise ModelError("Core ML needs coremltools: install Wordspan's `coreml` extra.") from error
