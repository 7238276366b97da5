"""`hogd demo`: a bundled clip through the real daemon to a real subscriber."""
