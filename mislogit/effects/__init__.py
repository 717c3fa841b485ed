"""What a fit says about its predictors and its rows."""
