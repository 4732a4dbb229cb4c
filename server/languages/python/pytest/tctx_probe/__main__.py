"""Does what `python -m pytest` does, with the probe in place before any of the project's code loads."""

import gc
import os
import runpy
import sys


def main() -> None:
    package = os.path.dirname(__file__)
    if sys.path[0] == package:
        sys.path[0] = os.getcwd()
    # The plugin takes this off again, once xdist has noted the path for its workers.
    sys.path.append(os.path.dirname(package))

    # pytest loads faster unobserved. The probe then takes stock of what is loaded.
    gc.disable()
    import pytest  # noqa: F401

    from tctx_probe import plugin

    # Nothing so far is the project's or will ever be garbage, so no collection need look at it again.
    gc.freeze()
    gc.enable()
    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    except SystemExit as end:
        if plugin.preloader:
            plugin.leave_quickly(end.code)
        raise


main()
