"""Product files as catalogues."""
