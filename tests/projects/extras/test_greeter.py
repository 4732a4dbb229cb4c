"""Uses an installed package, and tells by a verdict which process imported it."""

import os

import greeter
import pytest


def test_greeting():
    assert greeter.GREETING == "hello"


def test_preloaded():
    if os.getpid() == greeter.IMPORTED_BY:
        pytest.skip("this process imported the package itself")
    assert os.getppid() == greeter.IMPORTED_BY
