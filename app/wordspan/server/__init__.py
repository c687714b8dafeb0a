"""The HTTP server: a thin file for each protocol, over the one service."""
