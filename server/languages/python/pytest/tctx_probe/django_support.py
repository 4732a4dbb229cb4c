"""What tctx knows of Django: whose its templates, fixtures and migrations are, and which databases are scratch.

Without this, whatever Django reads would count for every test, since every test loads Django.
"""

from __future__ import annotations

from collections.abc import Callable
from types import FrameType
from typing import Any

from .ledger import IMPORT, READ, Ledger, module_name
from .patches import Patches
from .places import Scope

__tracebackhide__ = True

_DJANGO: Scope = ("shared", "django")


def install(patches: Patches, ledger: Ledger) -> None:
    def use(frame: FrameType | None, scope: Scope) -> None:
        ledger.add_all(ledger.holders_beyond(frame, _DJANGO), ("uses", scope))

    def get_template(original: Callable[..., Any], loader: Any, template_name: Any, *args: Any, **kwargs: Any) -> Any:
        """The loader keeps each template, but is asked for it every time."""
        scope = ("shared", f"django template {template_name}")
        ledger.observe(use, scope)
        # The project's tags do part of their work when a template is compiled.
        with ledger.within(scope), ledger.redirect(_DJANGO, scope, (READ,)):
            return original(loader, template_name, *args, **kwargs)

    def load_migrations(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        scope = ("shared", "django migrations")
        ledger.observe(use, scope)
        with ledger.redirect(_DJANGO, scope, (READ, IMPORT)):
            return original(*args, **kwargs)

    def load_fixtures(original: Callable[..., Any], command: Any, *labels: Any, **options: Any) -> Any:
        scope = ("shared", f"django fixtures {labels}")
        ledger.observe(use, scope)
        with ledger.redirect(_DJANGO, scope, (READ,)):
            return original(command, *labels, **options)

    patches.add("django.template.loaders.cached:Loader.get_template", get_template)
    patches.add("django.db.migrations.loader:MigrationLoader.load_disk", load_migrations)
    patches.add("django.core.management.commands.loaddata:Command.handle", load_fixtures)


class TestDatabases:
    """The databases that Django has created for this run. One that it keeps between runs is not among them."""

    def __init__(self) -> None:
        self._names: set[tuple[Any, ...]] = set()

    def is_being_opened(self, frame: FrameType | None) -> bool:
        name = None
        while frame is not None:
            function, module = frame.f_code.co_name, module_name(frame)
            if name is None and function == "connect" and module == "django.db.backends.base.base":
                name = tuple(frame.f_locals["self"].settings_dict.get(key) for key in ("HOST", "PORT", "NAME"))
            elif function in ("setup_databases", "teardown_databases") and module == "django.test.utils":
                if name is None or frame.f_locals.get("keepdb"):
                    return False
                self._names.add(name)
                return True
            frame = frame.f_back
        return name in self._names
