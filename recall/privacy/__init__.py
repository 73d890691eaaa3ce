"""Decides what must not be kept: windows, by their names and looks, and text, by its shape."""
