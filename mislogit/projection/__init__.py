"""What a logistic fit estimates when the truth is something else."""
