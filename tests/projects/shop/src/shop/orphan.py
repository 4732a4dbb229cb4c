def untested():
    return 1
