"""The attention decoder, for any family that is prompted and then writes one token after another.

Such a family subclasses `AttentionSpec`, names its tensors for the step in `network.py`, and gives
`AttentionDriver` its encoder and its prompt.
"""
