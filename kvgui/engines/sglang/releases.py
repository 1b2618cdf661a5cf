"""The releases of SGLang that kvgui follows."""

RELEASES = ("0.5", "1.0")
