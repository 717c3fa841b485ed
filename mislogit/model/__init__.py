"""One model: its fit, covariance, tests, intervals and separation."""
