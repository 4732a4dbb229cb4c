"""Observes connections to services that this process did not start."""

from __future__ import annotations

import weakref
from _socket import AF_INET, AF_INET6, AF_UNIX, gethostname, socket
from os import fsdecode, fstat, listdir
from stat import S_ISSOCK
from types import FrameType
from typing import Any

from .django_support import TestDatabases
from .files import Files
from .ledger import READ, WIDE, Ledger, Observation
from .places import Scope, absolute

# A descriptor and its inode. The number alone is soon used again.
Socket = tuple[int, int]


def _socket_at(descriptor: int) -> Socket | None:
    try:
        found = fstat(descriptor)
    except OSError:
        return None
    return (descriptor, found.st_ino) if S_ISSOCK(found.st_mode) else None


def open_sockets() -> set[Socket]:
    return {found for name in listdir("/dev/fd") if (found := _socket_at(int(name)))}


def _peer_of(descriptor: int) -> Any:
    borrowed = socket(fileno=descriptor)
    try:
        return borrowed.getpeername()
    except OSError:
        return None
    finally:
        borrowed.detach()


def _is_local(host: str) -> bool:
    return host in ("", "localhost", "0.0.0.0", "::", "::1", gethostname()) or host.startswith("127.")


class Services:
    def __init__(self, ledger: Ledger, files: Files) -> None:
        self._ledger = ledger
        self._files = files
        self._listeners: weakref.WeakSet[Any] = weakref.WeakSet()
        self._own_ports: set[int] = set()
        self._connections: list[tuple[Socket, list[Scope], Observation]] = []
        self._test_databases = TestDatabases()

        ledger.on("socket.bind", self._bind)
        ledger.on("socket.connect", self._connect)
        ledger.on("socket.sendto", self._connect)
        ledger.on("socket.getaddrinfo", self._look_up)

    def after_test(self) -> None:
        """A connection that is still open can serve later tests unseen, so it counts for all who use its opener."""
        connections, self._connections = self._connections, []
        for connection, openers, observation in connections:
            if _socket_at(connection[0]) == connection:
                self._ledger.add_all(openers, observation)

    def connected_natively(self, frame: FrameType | None, driver: str, before: set[Socket]) -> None:
        """A driver that has opened no socket has failed to, or will do so later. It then stands for the address."""
        peers = [(new[0], peer) for new in open_sockets() - before if (peer := _peer_of(new[0]))]
        for descriptor, peer in peers:
            self._reach(frame, peer, descriptor)
        if not peers:
            self._note(frame, driver)

    def connecting_to(self, frame: FrameType | None, host: Any, port: Any) -> None:
        self._reach(frame, (host, port), -1)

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
        if connection.family in (AF_UNIX, AF_INET, AF_INET6):
            self._reach(frame, address, connection.fileno())

    def _reach(self, frame: FrameType | None, address: Any, descriptor: int) -> None:
        if isinstance(address, tuple):
            host, port = fsdecode(address[0]), address[1]
            if _is_local(host) and self._is_own(port):
                return
            name = f"{host}:{port}"
        else:
            name = fsdecode(address)
            if not name.startswith("\0") and not self._files.is_input(absolute(name)):
                return
        observation, connection = self._note(frame, name), _socket_at(descriptor)
        if observation and connection:
            self._connections.append((connection, self._ledger.holders(frame, READ), observation))

    def _look_up(self, frame: FrameType | None, host: Any, port: Any, *_: object) -> None:
        """Without a network this is as far as a connection gets, and the test may pass or skip for that reason."""
        if host is not None and not _is_local(name := fsdecode(host)):
            self._note(frame, f"{name}:{port}")

    def _note(self, frame: FrameType | None, address: str) -> Observation | None:
        site = self._ledger.site(frame)
        if site is None:
            return None
        if self._test_databases.is_being_opened(frame):
            self._ledger.add(self._ledger.scopes[-1], ("scratch_service", None))
            return None
        observation = ("service", (*site, address))
        self._ledger.add_all(self._ledger.holders(frame, WIDE), observation)
        return observation
