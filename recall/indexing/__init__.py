"""Fills the store's queue and works it off. Live frames and imported ones take the same path."""
