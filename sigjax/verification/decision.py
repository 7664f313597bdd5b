"""The answer to one claim."""

import dataclasses
import math
from typing import Any, SupportsIndex


@dataclasses.dataclass(frozen=True)
class Decision:
    """True when the signature is accepted.

    Attributes:
        score: The log of how much likelier this evidence is for a genuine signature than for a
            skilled forgery. It is minus infinity for a document with no signature.
        threshold: The least score that is accepted with this many references. It is higher for a
            document with several signatures, since each is a chance to be accepted wrongly.
        references: How many distinct references there were.
        copy_of: The place, among the references as given, of one that this signature is a copy
            of. Nobody signs the same way twice, so a copy is never accepted.
        page: The page of the signature that was judged, from 1. None if there is no signature,
            and for feature vectors.
        box: That signature's (left, top, right, bottom) in the page's pixels, or None likewise.
    """

    score: float
    threshold: float
    references: int
    copy_of: int | None = None
    page: int | None = None
    box: tuple[int, int, int, int] | None = None
    accepted: bool = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "accepted", not self.is_copy and self.score >= self.threshold)

    @property
    def is_copy(self) -> bool:
        return self.copy_of is not None

    @property
    def outcome(self) -> str:
        """One of "accept", "reject", "copy" and "unsigned"."""
        if self.score == -math.inf:
            return "unsigned"
        return "copy" if self.is_copy else "accept" if self.accepted else "reject"

    def __bool__(self) -> bool:
        return self.accepted


class Decisions(list[Decision]):
    """True only when all are accepted: a plain list would pass `if verifier.verify(...)`.

    Its slices, sums and copies follow the same rule.
    """

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self)

    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return Decisions(found) if isinstance(place, slice) else found

    def __add__(self, others: list[Any]) -> Any:
        return Decisions([*self, *others])

    def __radd__(self, others: list[Any]) -> "Decisions":
        return Decisions([*others, *self])

    def __mul__(self, times: SupportsIndex) -> "Decisions":
        return Decisions(super().__mul__(times))

    __rmul__ = __mul__

    def copy(self) -> "Decisions":
        return Decisions(self)
