"""Decoding, resampling and cutting audio into windows. Knows nothing of models."""
