"""Widgets. They show the view-model and hold no arithmetic."""
