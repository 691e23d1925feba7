"""A module for each table, whose `cases(model, arch, clang_version)` stands in `suite.TABLES`."""
