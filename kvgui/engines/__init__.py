"""How each engine allocates what a model stores.

Each engine is one package. `protocol` says what an engine is, `registry` lists them, and the other modules
hold what they share.
"""
