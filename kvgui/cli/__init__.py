"""The command line. It starts without Qt or numpy."""
