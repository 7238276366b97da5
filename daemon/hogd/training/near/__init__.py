"""Trains the near stage."""
