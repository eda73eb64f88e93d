"""Scenarios, subjects and the scheduling of trials."""
