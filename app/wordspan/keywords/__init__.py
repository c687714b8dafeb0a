"""Favouring a user's names and phrases, wherever the audio supports them."""
