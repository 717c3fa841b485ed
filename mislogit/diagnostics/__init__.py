"""Checks of a fit: specification tests, and the report that gathers them."""
