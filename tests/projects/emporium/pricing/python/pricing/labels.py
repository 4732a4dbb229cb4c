def label(cents):
    return f"{cents / 100:.2f}"
