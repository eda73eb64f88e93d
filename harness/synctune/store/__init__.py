"""The DuckDB file of results."""

DEFAULT_STORE = "synctune.duckdb"
