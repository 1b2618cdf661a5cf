"""Data bundled with kvgui; installed as kvgui.resources."""
