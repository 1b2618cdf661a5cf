"""vLLM: a pool of equal blocks that all layers draw on."""
