"""Analyses an archive of recordings on Ray."""
