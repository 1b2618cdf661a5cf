"""The Models page: what this machine can run."""
