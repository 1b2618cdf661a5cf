"""An estimate as words, tables and JSON."""
