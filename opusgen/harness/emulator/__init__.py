"""Runs AMD GPU machine code in NumPy, many waves at once, and checks it."""
