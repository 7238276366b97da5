"""Workers, each of which runs some of the streams, and their supervisor."""
