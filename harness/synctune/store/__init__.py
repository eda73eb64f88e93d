"""The DuckDB file of results."""
