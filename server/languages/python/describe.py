"""Prints, as JSON, what tctx needs to know about the interpreter that runs this. It imports nothing of the project."""

import json
import os
import site
import sys


def main() -> None:
    sites = site.getsitepackages()
    if site.ENABLE_USER_SITE:
        sites.append(site.getusersitepackages())
    sites += [folder for folder in sys.path if os.path.basename(folder) in ("site-packages", "dist-packages")]
    description = {
        "executable": sys.executable,
        "prefix": sys.prefix,
        "version": sys.version_info[:3],
        "build": " ".join([sys.implementation.name, sys.version, sys.platform, os.uname().machine]),
        "sites": sorted(set(sites)),
        "path": [folder for folder in sys.path if folder != os.path.dirname(__file__)],
    }
    # A `.pth` file or `sitecustomize` may have printed something first.
    print("\n" + json.dumps(description))


main()
