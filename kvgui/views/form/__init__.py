"""The inputs, in the left column of the window."""
