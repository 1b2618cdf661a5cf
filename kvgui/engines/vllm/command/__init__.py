"""The parts of `vllm serve`: its spellings, what each flag says, and the command for a scenario."""
