"""Targets in SQL databases: one target and one state store, on two dialects."""
