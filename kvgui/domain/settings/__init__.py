"""The settings of each engine, at that engine’s own defaults."""
