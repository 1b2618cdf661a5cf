"""The commands of llama-server, Ollama and LM Studio, read and printed."""
