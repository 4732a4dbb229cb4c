def attribute():
    return 1


def buffer():
    return 1


def builtin():
    return 1


def cache():
    return 1


def cached_property():
    return 1


def closure():
    return 1


def context():
    return 1


def database():
    return 1


def default():
    return 1


def dictionary():
    return 1


def environment():
    return 1


def factory():
    return 1


def generator():
    return 1


def kept_module():
    return 1


def late_import():
    return 1


def logger():
    return 1


def member():
    return 1


def other_weak_entry():
    return 1


def scratch_file():
    return 1


def singleton():
    return 1


def stream():
    return 1


def thread_local():
    return 1


def variable():
    return 1


def weak_entry():
    return 1


def worker():
    return 1


def held_attribute():
    return 1


def held_entry():
    return 1


def held_property():
    return 1


def other_attribute():
    return 1


def wrapped_attribute():
    return 1


def private_name():
    return 1


def special_name():
    return 1


def made_member():
    return 1


def handed_class():
    return 1


def sifted():
    return 1
