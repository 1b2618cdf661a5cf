"""llama.cpp: caches allocated whole at start-up, and layers placed on GPUs or on the host."""
