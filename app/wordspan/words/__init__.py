"""From tokens to words, spans and segments, and the public records of those."""
