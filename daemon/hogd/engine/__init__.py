"""Finds objects in frames: composes the operators and keeps several frames in flight."""
