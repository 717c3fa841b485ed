"""What is computed from random draws around a fit: the bootstrap and the posterior mean."""
