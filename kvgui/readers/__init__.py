"""Other programs' files, read into domain objects."""
