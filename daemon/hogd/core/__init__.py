"""The values, errors and messages that every stage shares. It imports no stage."""
