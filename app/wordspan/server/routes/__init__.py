"""A thin file or folder for each protocol."""
