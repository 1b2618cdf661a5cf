"""Traffic replayed through vLLM’s scheduling rules."""
