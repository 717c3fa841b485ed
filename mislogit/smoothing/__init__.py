"""Hjort's alternatives to the logistic fit: local likelihood, density ratios and class models."""
