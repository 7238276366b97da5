"""Conclusions drawn across streams and over time. Pure: messages and time in, messages out."""
