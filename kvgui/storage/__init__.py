"""kvgui's own files: profiles, settings and the bundled catalogues."""
