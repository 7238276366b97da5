"""Joins the engine and the analytics for one stream, live and in replay alike."""
