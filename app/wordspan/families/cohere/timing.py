def timed_tokens(*a): return []
