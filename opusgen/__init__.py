"""Generates opus.hpp from YAML tables, and runs kernels on it."""

__version__ = "0.2.0"
