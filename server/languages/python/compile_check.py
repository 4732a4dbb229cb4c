"""The build gate: reads file names that each end in NUL, and prints a JSON list of whether CPython compiles each."""

import sys
import warnings


def compiles(name: bytes) -> bool:
    try:
        with open(name, "rb") as file:
            compile(file.read(), "<source>", "exec", dont_inherit=True)
    except Exception:
        return False
    return True


def main() -> None:
    # A project's settings may turn a warning into an error. Only the runner can tell, so it is left to the runner.
    warnings.simplefilter("error")
    names = sys.stdin.buffer.read().split(b"\0")[:-1]
    print("[" + ",".join("true" if compiles(name) else "false" for name in names) + "]")


main()
