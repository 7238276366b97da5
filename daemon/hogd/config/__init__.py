"""The YAML configuration: its keys, and how a file becomes a checked `Config`."""
