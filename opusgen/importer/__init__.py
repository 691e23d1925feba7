"""Drafts rows for what a compiler has and the tables lack."""
