"""Checks reports against their schemas: `validate.py SARIF_SCHEMA FILE...`.

`junit-10.xsd` beside this file is that of Jenkins' xUnit plugin, unchanged, under the MIT licence that it states.
"""

import json
import sys
from pathlib import Path

import jsonschema
import xmlschema

junit = xmlschema.XMLSchema(Path(__file__).with_name("junit-10.xsd"))
sarif = jsonschema.Draft4Validator(
    json.loads(Path(sys.argv[1]).read_bytes()), format_checker=jsonschema.FormatChecker()
)
for path in map(Path, sys.argv[2:]):
    if path.suffix == ".xml":
        junit.validate(path)
    else:
        sarif.validate(json.loads(path.read_bytes()))
