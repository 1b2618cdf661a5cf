"""The open profile, its signals, undo and background jobs."""
