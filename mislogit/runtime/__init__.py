"""Threads, progress bars, option checks and optional packages."""
