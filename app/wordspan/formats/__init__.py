"""The files of people's tools. `registry.py` lists them."""
