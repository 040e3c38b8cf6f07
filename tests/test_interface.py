from tests.interface import MARK, PROMISED, REFERENCE, promises, reference

RENEW = "Run `python -m tests.interface`."


def test_what_was_public_still_is_and_nothing_became_so_unnoticed():
    promised, present = set(PROMISED.read_text().splitlines()), set(promises())
    assert not promised - present, "Programs rely on these."
    assert not present - promised, RENEW


def test_the_reference_is_up_to_date():
    assert REFERENCE.read_text().partition(MARK)[2].lstrip() == reference(), RENEW
