"""The public functions of `hogd.ops`: NumPy arrays in and out."""
