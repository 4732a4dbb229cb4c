def double(number):
    """
    >>> double(2)
    4
    """
    return number * 2


def wrongly_documented():
    """
    >>> wrongly_documented()
    1
    """
    return 2


def never_shown():
    """
    >>> never_shown()  # doctest: +SKIP
    1
    """
