"""Statistics, as pure functions on trials."""
