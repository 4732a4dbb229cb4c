"""Observes what well-known compiled code opens by itself, which raises no audit event."""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike
from types import FrameType
from typing import Any

from .files import Files, mode_of
from .ledger import Ledger
from .patches import Around, Patches
from .places import absolute
from .services import Services, open_sockets

__tracebackhide__ = True

# These are handed the names of files.
_READERS = (
    "ssl:SSLContext.load_verify_locations",
    "ssl:SSLContext.load_cert_chain",
    "PIL._imagingft:getfont",
)
# These connect to a service, now or when it is first needed.
_CONNECTORS = (
    "psycopg2._psycopg:_connect",
    "psycopg.connection:Connection.connect",
    "MySQLdb.connections:Connection.__init__",
    "mariadb:connect",
    "pymssql:connect",
    "pyodbc:connect",
    "cx_Oracle:connect",
    "grpc:insecure_channel",
    "grpc:secure_channel",
    "ldap:initialize",
    "zmq.sugar.socket:Socket.connect",
)


def install(patches: Patches, ledger: Ledger, files: Files, services: Services) -> None:
    def note_files(frame: FrameType | None, arguments: list[Any]) -> None:
        # Any other argument may be a password, which must not be stored as the name of a missing file.
        for position, argument in enumerate(arguments):
            if argument and (position == 0 or mode_of(absolute(argument)) is not None):
                files.note_tree(frame, absolute(argument))

    def read(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        named = [kwargs.get(name) for name in ("cafile", "certfile", "capath", "keyfile")]
        ledger.observe(note_files, [it for it in (*args, *named) if isinstance(it, (str, PathLike))])
        return original(*args, **kwargs)

    def connector(driver: str) -> Around:
        def connect(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            before = open_sockets()
            try:
                return original(*args, **kwargs)
            finally:
                ledger.observe(services.connected_natively, driver, before)

        return connect

    async def connect_later(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        before = open_sockets()
        try:
            return await original(*args, **kwargs)
        finally:
            ledger.observe(services.connected_natively, "psycopg", before)

    def connect_in_loop(original: Callable[..., Any], loop: Any, factory: Any, *args: Any, **kwargs: Any) -> Any:
        host, port = (*args, kwargs.get("host"))[0], (*args[1:], kwargs.get("port"))[0]
        if host is not None:
            ledger.observe(services.connecting_to, host, port)
        return original(loop, factory, *args, **kwargs)

    for target in _READERS:
        patches.add(target, read)
    for target in _CONNECTORS:
        patches.add(target, connector(target.partition(":")[0].partition(".")[0]))
    patches.add("psycopg.connection_async:AsyncConnection.connect", connect_later)
    patches.add("uvloop:Loop.create_connection", connect_in_loop)
