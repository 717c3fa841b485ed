"""What results have in common: summaries and frames."""
