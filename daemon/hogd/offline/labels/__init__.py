"""Reads MOTChallenge, COCO and YOLO labels into one value, for evaluation and training."""
