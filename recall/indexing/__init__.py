"""Works off the store's queue. Live frames and imported ones take the same path."""
