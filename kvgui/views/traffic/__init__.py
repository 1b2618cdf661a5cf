"""The Traffic page: will my traffic be preempted?"""
