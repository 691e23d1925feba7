"""Asks a real compiler: holds the tables against it, and drafts rows for what it has and they lack."""
