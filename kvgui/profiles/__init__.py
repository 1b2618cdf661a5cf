"""Profiles on disk. They hold the engines’ settings, so they stand above the engines."""
