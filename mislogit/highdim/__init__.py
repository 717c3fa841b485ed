"""Corrected inference for a fit with many predictors."""
