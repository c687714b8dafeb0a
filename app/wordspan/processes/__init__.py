"""A supervised child process, and calls to it."""
