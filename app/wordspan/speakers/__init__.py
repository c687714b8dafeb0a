"""Who spoke each word: phrases of one voice each, their clusters, and a label for each."""
