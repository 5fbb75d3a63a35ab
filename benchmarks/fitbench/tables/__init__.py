"""Saved runs as pandas tables, with their statistics."""
