TARE = 2


def gross(net):
    return net + TARE


def unused():
    return 0
