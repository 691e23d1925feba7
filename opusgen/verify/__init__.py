"""Holds the tables against a real compiler."""
