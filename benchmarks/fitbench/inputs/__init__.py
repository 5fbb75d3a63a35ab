"""Datasets in memory, and the readers that make them from files."""
