"""Starts Recall at each login, and keeps it running."""
