"""Observes connections to services that this process did not start."""

from __future__ import annotations

import weakref
from _socket import AF_INET, AF_INET6, AF_UNIX, gethostname
from os import fsdecode
from types import FrameType
from typing import Any

from .files import Files
from .ledger import READ, WIDE, Ledger, Observation
from .places import Scope, absolute


def _is_local(host: str) -> bool:
    return host in ("", "localhost", "0.0.0.0", "::", "::1", gethostname()) or host.startswith("127.")


class Services:
    def __init__(self, ledger: Ledger, files: Files) -> None:
        self._ledger = ledger
        self._files = files
        self._listeners: weakref.WeakSet[Any] = weakref.WeakSet()
        self._own_ports: set[int] = set()
        self._connections: list[tuple[weakref.ref[Any], list[Scope], Observation]] = []

        ledger.on("socket.bind", self._bind)
        ledger.on("socket.connect", self._connect)
        ledger.on("socket.sendto", self._connect)
        ledger.on("socket.getaddrinfo", self._look_up)

    def after_test(self) -> None:
        """A connection that is still open can serve later tests unseen, so it counts for all who use its opener."""
        connections, self._connections = self._connections, []
        for reference, openers, observation in connections:
            connection = reference()
            # TLS moves the descriptor to a new object and drops this one, which says nothing about the connection.
            if connection is None or not getattr(connection, "_closed", False) or connection.fileno() != -1:
                self._ledger.add_all(openers, observation)

    def _bind(self, frame: FrameType | None, listener: Any, address: Any) -> None:
        if listener.family == AF_UNIX:
            self._files.scratch.add(absolute(address))
        elif listener.family in (AF_INET, AF_INET6):
            # The port is not known yet if the system is to choose it.
            self._own_ports.add(address[1])
            self._listeners.add(listener)

    def _is_own(self, port: int) -> bool:
        for listener in list(self._listeners):
            if listener.fileno() != -1:
                self._own_ports.add(listener.getsockname()[1])
        return port in self._own_ports

    def _connect(self, frame: FrameType | None, connection: Any, address: Any) -> None:
        if connection.family == AF_UNIX:
            name = fsdecode(address)
            if not name.startswith("\0") and not self._files.is_input(absolute(name)):
                return
        elif connection.family in (AF_INET, AF_INET6):
            host, port = fsdecode(address[0]), address[1]
            if _is_local(host) and self._is_own(port):
                return
            name = f"{host}:{port}"
        else:
            return
        if observation := self._note(frame, name):
            self._connections.append((weakref.ref(connection), self._ledger.holders(frame, READ), observation))

    def _look_up(self, frame: FrameType | None, host: Any, port: Any, *_: object) -> None:
        """Without a network this is as far as a connection gets, and the test may pass or skip for that reason."""
        if host is not None and not _is_local(name := fsdecode(host)):
            self._note(frame, f"{name}:{port}")

    def _note(self, frame: FrameType | None, address: str) -> Observation | None:
        site = self._ledger.site(frame)
        if site is None:
            return None
        observation = ("service", (*site, address))
        self._ledger.add_all(self._ledger.holders(frame, WIDE), observation)
        return observation
