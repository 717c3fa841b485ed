"""Regression depth, overlap and the deepest fits. All of them rest on one search for the cheapest cut."""
