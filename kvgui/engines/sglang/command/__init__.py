"""The parts of `sglang serve`: its spellings, what each flag says, and the command for a scenario."""
