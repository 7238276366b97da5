"""The HOG kind: the scan of a pyramid, the refining head, and OpenCV's variant of the scan."""
