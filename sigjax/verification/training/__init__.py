"""Fitting a verifier to a data set. Scoring needs none of this."""
