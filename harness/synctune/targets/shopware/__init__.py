"""Shopware 6, through its Admin API."""
