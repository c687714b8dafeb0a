"""Logging for Wordspan's own processes. The library alone configures none."""

import logging


def log_to_stderr() -> None:
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("wordspan").setLevel(logging.INFO)
    # The hub logs every retry of a failing download. We report the failure once, with its remedy.
    logging.getLogger("huggingface_hub.utils").setLevel(logging.ERROR)
    logging.getLogger("huggingface_hub.file_download").setLevel(logging.ERROR)
