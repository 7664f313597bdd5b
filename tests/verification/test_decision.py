import copy

from sigjax.verification.decision import Decision, Decisions


def test_whatever_is_made_from_decisions_is_false_with_a_rejection_in_it():
    good, bad = Decision(3, 1, 5), Decision(-3, 1, 5)
    both = Decisions([good, bad])
    made = both[:], both[1:], both[:1] + both[1:], [good] + both, both[:1] + [bad]  # noqa: RUF005
    for each in *made, both.copy(), copy.copy(both), 2 * both, both * 2:
        assert bad in each and not each
    assert both[:1] and both[:1] + both[:1] and both[0] is good
