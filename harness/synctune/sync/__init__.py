"""The reference sync."""
