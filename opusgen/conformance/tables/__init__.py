"""One module for each table, found by name. Each defines

def cases(model: Model, arch: Arch, clang_version: int) -> Iterable[Case]
"""
