"""The Models tab: what this machine can run."""
