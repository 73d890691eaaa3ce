"""The tray icon. It is a process of its own, and recording never depends on it."""
