"""Training SVMs: SMO on a dense kernel matrix, and what makes any number of rows fit it."""
