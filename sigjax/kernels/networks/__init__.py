"""What the convolutional networks need beyond Flax: augmentation, and a fast SigNet."""
