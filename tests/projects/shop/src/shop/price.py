def total(net):
    return net * 2
