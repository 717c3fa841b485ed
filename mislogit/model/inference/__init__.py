"""Tests, intervals, criteria and predictions from a solution."""
