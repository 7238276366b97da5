"""Tracks, lines, zones and camera health. Pure: values and stream time in, values out."""
