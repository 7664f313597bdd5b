"""What the studies of the verifier share: verification, extensions, invariance and calibrate."""
