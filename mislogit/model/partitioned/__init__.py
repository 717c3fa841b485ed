"""Dask input: the driver runs on the client, and the workers run the kernels on their partitions."""
