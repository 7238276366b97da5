"""The ONNX kind: tiles of a frame go through a network, and its boxes through HOG's last stages."""
