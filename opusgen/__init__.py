"""Generates opus.hpp from YAML tables, and runs kernels on it."""
