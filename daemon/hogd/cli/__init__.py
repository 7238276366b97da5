"""The `hogd` command: one module for each subcommand."""
