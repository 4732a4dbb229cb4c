def ask(item, question):
    return getattr(item, question)()
