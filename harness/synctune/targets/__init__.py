"""Where the reference sync writes."""
