"""Packaging: finding, downloading, building and caching a manifest with its graphs and files."""
