"""Trains models. This is the only package that imports PyTorch."""
