def record(name):
    return name


def logged(function):
    def wrapper(*arguments):
        record(function.__name__)
        return function(*arguments)

    return wrapper
