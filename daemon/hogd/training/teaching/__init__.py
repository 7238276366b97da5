"""Teaching: another model labels a camera's footage, and a HOG model learns from that."""
