"""Memory: the address spaces, and the instructions that load, store and update them."""
