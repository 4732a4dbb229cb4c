def label(name):
    return "🛒🛒" + name
