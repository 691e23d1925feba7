"""Checks the rows of each table, and makes the model of them. A model from the cache never imports this."""
