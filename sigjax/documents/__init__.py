"""Whole documents: finding the signatures on a page, and separating their ink from its print."""
