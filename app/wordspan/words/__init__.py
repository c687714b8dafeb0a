"""From tokens to words, spans and segments; keywords, alignment and writers."""
