"""Atomic updates of global memory and LDS."""

from opusgen.dsl.transfers import writing

atomic_add = writing("atomic_add", "Adds a tile to memory of 32-bit or 64-bit numbers.")
atomic_max = writing("atomic_max", "Raises memory of 32-bit or 64-bit numbers to a tile's values.")
atomic_min = writing("atomic_min", "Lowers memory of 32-bit or 64-bit numbers to a tile's values.")
