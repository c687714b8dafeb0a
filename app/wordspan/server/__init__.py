"""The server: its routes, and what they share. All work is left to the service."""
