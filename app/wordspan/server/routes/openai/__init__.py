"""OpenAI's transcription API. docs/openai.md lists where it differs from theirs."""
