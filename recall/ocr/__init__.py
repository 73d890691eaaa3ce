"""Pixels to lines of text. Only pixels that have not been read lately reach a model."""
