"""A local stand-in for the Shopware 6 Admin API."""
