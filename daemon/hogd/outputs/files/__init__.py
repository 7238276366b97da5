"""The files that an analysis leaves: results and annotated video."""
