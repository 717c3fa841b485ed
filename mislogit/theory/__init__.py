"""Limits as the numbers of rows and of predictors grow together. Nothing here sees data."""
