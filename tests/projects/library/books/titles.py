def tidy(title):
    return title.strip()
