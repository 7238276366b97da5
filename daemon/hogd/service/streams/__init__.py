"""The streams of one worker, and their scheduling on its devices."""
