"""Pixels to lines of text with boxes."""
