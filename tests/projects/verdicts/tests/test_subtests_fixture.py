"""The fixture came with pytest 9. Before that, these are errors in set-up."""

import pytest


def test_all_pass(subtests):
    for number in (1, 2):
        with subtests.test(number=number):
            assert number


def test_one_fails(subtests):
    for number in (1, 0, 2):
        with subtests.test(number=number):
            assert number


def test_one_is_skipped(subtests):
    with subtests.test():
        pytest.skip("only this part")
