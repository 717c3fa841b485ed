"""Covariances of an estimate, by rows or by clusters, and their degrees of freedom."""
