"""GGUF files, of which only the header is read."""
