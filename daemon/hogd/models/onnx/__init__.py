"""Users' detection networks: finding the file, opening it in ONNX Runtime, and knowing what it means."""
