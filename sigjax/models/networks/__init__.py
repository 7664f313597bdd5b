"""The convolutional networks that learn features from signatures, and their training."""
