"""From tokens to words, spans, segments and subtitles. Pure functions."""
