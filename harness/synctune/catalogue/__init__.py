"""Catalogues: their schema, and how they are generated, changed, profiled, read and written."""
