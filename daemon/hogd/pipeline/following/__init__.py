"""Follows tracked objects with the head alone, and spreads the search for newcomers over time."""
