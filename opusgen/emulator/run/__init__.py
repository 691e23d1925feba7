"""Runs a launch: the schedulers, and the instructions that steer waves."""
