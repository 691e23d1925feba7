"""The instructions that load, store and update memory."""
