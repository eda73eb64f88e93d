"""Find the fastest correct settings for a product-catalogue sync, and keep them fast in CI."""
