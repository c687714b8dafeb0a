"""Languages, scripts, sentences, numbers and fillers. Knows nothing of audio or time."""
