"""A loaded model: it runs a job, checks itself, and falls back."""
