"""The Traffic tab: will my traffic be preempted?"""
