"""A seeded monorepo, half Python and half TypeScript, whose true answers are known.

A package has 62 modules of about 6 KB, and 38 test files of four tests. Most modules import some earlier ones of their
package, and the first module of every tenth package imports its language's core.
"""

from __future__ import annotations

import json
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .projects import PYTEST, VITEST, create_environment, install_packages, prepare

MODULES, TEST_FILES, TESTS_IN_FILE = 62, 38, 4
SOURCE_BYTES = 6000
# A package in each language.
FILES_STEP = 2 * (MODULES + TEST_FILES)
# Every module has this function. It calls that of its first import, so tests execute code all the way down to the core.
CHAINED = "depth"


@dataclass(frozen=True)
class Dialect:
    """The text of one language, as templates for `str.format`."""

    core: str
    module: str
    test_file: str
    markers: tuple[str, ...]
    imports_core: str
    imports: str
    returning: str
    filler: str
    test_head: str
    test: str


PYTHON = Dialect(
    core="services/core.py",
    module="services/area{package}/part{module}.py",
    test_file="services/area{package}/test_part{module}.py",
    markers=("services/area{package}/__init__.py",),
    imports_core="import core\n",
    imports="from area{package} import part{module}\n",
    returning="\n\ndef {name}():\n    return {value}\n",
    filler='''

def charge{number}(weights: list[int], rate: int = {rate}) -> int:
    """What the parcels cost, of which the heaviest goes free."""
    due = 0
    for weight in sorted(weights)[:-1]:
        due += weight * rate + {fee}
    return due
''',
    test_head="from area{package} import part{module} as subject\n",
    test="\n\ndef test_{name}():\n    assert subject.{name}({arguments}) == {value}\n",
)
TYPESCRIPT = Dialect(
    core="apps/core.ts",
    module="apps/area{package}/part{module}.ts",
    test_file="apps/area{package}/part{module}.test.ts",
    markers=(),
    imports_core='import * as core from "../core";\n',
    imports='import * as part{module} from "./part{module}";\n',
    returning="\nexport function {name}(): number {{\n  return {value};\n}}\n",
    filler="""
/** What the parcels cost, of which the heaviest goes free. */
export function charge{number}(weights: number[], rate = {rate}): number {{
  let due = 0;
  for (const weight of [...weights].sort((a, b) => a - b).slice(0, -1)) {{
    due += weight * rate + {fee};
  }}
  return due;
}}
""",
    test_head='import {{ expect, it }} from "vitest";\nimport * as subject from "./part{module}";\n',
    test='\nit("{name}", () => {{\n  expect(subject.{name}({arguments})).toBe({value});\n}});\n',
)
DIALECTS = (PYTHON, TYPESCRIPT)
SETTINGS = {
    "pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["services"]\npythonpath = ["services"]\n',
    "package.json": json.dumps({"private": True, "type": "module", "scripts": {"test": "vitest"}}),
}


@dataclass(frozen=True)
class Module:
    package: int
    number: int
    imports: list[int]
    imports_core: bool
    reaches_core: bool
    # What its chained function returns.
    depth: int

    @property
    def is_tested(self) -> bool:
        return self.number >= MODULES - TEST_FILES

    def fill_in(self, template: str) -> str:
        return template.format(package=self.package, module=self.number)


def modules(files: int) -> Iterator[Module]:
    """The same for both languages. A smaller tree is the start of a larger one."""
    chance = random.Random(0)
    for package in range(files // FILES_STEP):
        has_core = package % 10 == 0
        made = [Module(package, 0, [], has_core, has_core, depth=1 + has_core)]
        for number in range(1, MODULES):
            imports = chance.sample(range(number), min(number, chance.choice((0, 2, 3, 3, 3, 3, 4, 4))))
            depth = 1 + (made[imports[0]].depth if imports else 0)
            made.append(Module(package, number, imports, False, any(made[it].reaches_core for it in imports), depth))
        yield from made


def reach_of_cores(files: int) -> dict[str, set[str]]:
    """The test files that import each core, directly or not."""
    reaching = [module for module in modules(files) if module.is_tested and module.reaches_core]
    return {dialect.core: {module.fill_in(dialect.test_file) for module in reaching} for dialect in DIALECTS}


def count_tests(files: int) -> int:
    return files // FILES_STEP * len(DIALECTS) * TEST_FILES * TESTS_IN_FILE


def source(dialect: Dialect, head: str, imported: list[str], chance: random.Random) -> tuple[str, list[int]]:
    """A module's text, and what each of its fillers charges for one unit of weight."""
    calls = [f"{name}.{CHAINED}()" for name in imported]
    text = head + dialect.returning.format(name=CHAINED, value=" + ".join(["1", *calls[:1]]))
    text += dialect.returning.format(name="breadth", value=" + ".join(["0", *calls[1:]]))
    charges: list[int] = []
    while len(text) < SOURCE_BYTES:
        rate, fee = chance.randrange(1, 500), chance.randrange(1, 500)
        text += dialect.filler.format(number=len(charges), rate=rate, fee=fee)
        charges.append(rate + fee)
    return text, charges


def texts(dialect: Dialect, files: int) -> Iterator[tuple[str, str]]:
    chance = random.Random(0)
    yield dialect.core, source(dialect, "", [], chance)[0]
    for module in modules(files):
        if module.number == 0:
            yield from ((module.fill_in(marker), "") for marker in dialect.markers)
        if module.imports_core:
            head, imported = dialect.imports_core, ["core"]
        else:
            head = "".join(dialect.imports.format(package=module.package, module=it) for it in module.imports)
            imported = [f"part{it}" for it in module.imports]
        text, charges = source(dialect, head, imported, chance)
        yield module.fill_in(dialect.module), text
        if module.is_tested:
            tests = [dialect.test.format(name=CHAINED, arguments="", value=module.depth)]
            for number, value in enumerate(charges[: TESTS_IN_FILE - 1]):
                tests.append(dialect.test.format(name=f"charge{number}", arguments="[1, 2]", value=value))
            yield module.fill_in(dialect.test_file), module.fill_in(dialect.test_head) + "".join(tests)


def root(files: int) -> Path:
    def fill(folder: Path) -> None:
        for entries in (SETTINGS.items(), *(texts(dialect, files) for dialect in DIALECTS)):
            for name, text in entries:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text)
        create_environment(folder, PYTEST)
        install_packages(folder, VITEST)

    # A filled store is dear, so only a change to what is written makes a new tree.
    sample = [list(texts(dialect, 11 * FILES_STEP)) for dialect in DIALECTS]
    return prepare(f"monorepo-{files}", (sys.version, PYTEST, VITEST, SETTINGS, sample), fill)
