"""Devices, kernel launches and the kernel cache."""
