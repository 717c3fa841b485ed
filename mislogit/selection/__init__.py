"""Choosing among many columns: the Lasso, and the two-step method on top of it."""
