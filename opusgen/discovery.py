"""Finds a package's modules by name, so that adding a table, a command or a benchmark is adding a file."""

import importlib
from pathlib import Path
from types import ModuleType


def module_names(package: str) -> list[str]:
    folder = Path(importlib.import_module(package).__path__[0])
    return sorted(path.stem for path in folder.iterdir() if path.suffix == ".py" and not path.stem.startswith("_"))


def modules(package: str) -> list[ModuleType]:
    return [importlib.import_module(f"{package}.{name}") for name in module_names(package)]
