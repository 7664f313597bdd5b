"""The words by which folders and tables name a kind of signature."""

import functools
import re

from sigjax.data.dataset import Kind

_WORDS = {
    Kind.GENUINE: "genuine genuines real original originals org authentic reference references",
    Kind.SKILLED: "skilled forgery forgeries forged forg forge fake fakes",
    # UTSig's opposite-hand signatures imitate nobody's strokes, so they count as simple.
    Kind.SIMPLE: "simple opposite",
}
_KIND_OF = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_FILLERS = {"full", "offline", "hand", "signature", "signatures"}


@functools.lru_cache(maxsize=4096)
def kind_named(text: str) -> Kind | None:
    """The kind that "Genuine", "full_forg" or "simple forgery" means; None for other text."""
    words = [word for word in re.split(r"[-_\s]+", text.lower()) if word and word not in _FILLERS]
    if not words or any(word not in _KIND_OF for word in words):
        return None
    kinds = {_KIND_OF[word] for word in words}
    return None if Kind.GENUINE in kinds and len(kinds) > 1 else max(kinds)
