"""Enrolled people on disk."""

from sigjax.verification.gallery.gallery import Gallery

__all__ = ["Gallery"]
