"""Runs a compiler's command with the leading includes of its source precompiled, and otherwise to the same effect.

The harness and `opusgen compile` both use it. The latter starts once for each file, so nothing here imports much.
"""
