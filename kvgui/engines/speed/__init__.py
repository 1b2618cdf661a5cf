"""The time of a decode step, which docs/speed.md explains.

An engine describes where its weights and cache lie as a `Route`. `work` turns that and a workload into times
at the hardware's nominal rates, and `timing` applies the back end's fitted `constants`.
"""
