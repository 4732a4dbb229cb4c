def build():
    return {"near": 1}


def far():
    return 9


ZONES = build()
LOOKUPS = {"far": far}
COMMANDS = {}


def command(function):
    COMMANDS[function.__name__] = function
    return function


@command
def reroute():
    return "rerouted"


def obey(name):
    return COMMANDS[name]()
