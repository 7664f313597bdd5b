"""A seeded generator of documents, from which the two networks learn."""
