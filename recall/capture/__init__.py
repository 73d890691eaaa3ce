"""Screens and windows, per platform, and what counts as a change."""
