"""Scores detections and tracks against labels."""
