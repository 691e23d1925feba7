"""YAML tables in, located and typed records out."""
