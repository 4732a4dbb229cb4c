def gross(pay):
    return pay * 2
