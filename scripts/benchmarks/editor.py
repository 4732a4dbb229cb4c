"""As much of an editor as it takes to type into a file and ask `tctx lsp` for its lenses."""

from __future__ import annotations

import itertools
import json
import os
import re
import select
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .processes import BenchmarkError, Environment

PATIENCE_SECONDS = 60
CAPABILITIES = {"textDocument": {"codeLens": {}}, "workspace": {"codeLens": {"refreshSupport": True}}}
# The title of each lens, by the last part of what it runs: a test's name, a function's, or the file.
Lenses = dict[str, str]
# The first line to replace, the first line to keep, and the new text.
Change = tuple[int, int, str]


class Editor:
    def __init__(self, root: Path, to_server: IO[bytes], from_server: IO[bytes]) -> None:
        self.root = root
        self.to_server = to_server
        self.from_server = from_server
        self.unread = b""
        self.numbers = itertools.count(1)

    def open(self, file: str) -> None:
        text = (self.root / file).read_text("utf-8")
        document = self.document(file) | {"languageId": "", "version": next(self.numbers), "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})

    def close(self, file: str) -> None:
        self.send(method="textDocument/didClose", params={"textDocument": self.document(file)})

    def change(self, file: str, changes: Sequence[Change]) -> None:
        content = [
            {"range": {"start": {"line": start, "character": 0}, "end": {"line": end, "character": 0}}, "text": text}
            for start, end, text in changes
        ]
        document = self.document(file) | {"version": next(self.numbers)}
        self.send(method="textDocument/didChange", params={"textDocument": document, "contentChanges": content})

    def lenses(self, file: str) -> Lenses:
        found = {}
        for lens in self.request("textDocument/codeLens", {"textDocument": self.document(file)}):
            (argument,) = lens["command"]["arguments"]
            (target,) = argument.get("targets") or argument["functions"]
            found[target.rpartition("::")[2]] = lens["command"]["title"]
        return found

    def await_lenses(self, file: str, are_right: Callable[[Lenses], bool]) -> Lenses:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not are_right(lenses := self.lenses(file)):
            if time.monotonic() > deadline:
                raise BenchmarkError(f"the lenses of {file} stay wrong: {lenses}")
            time.sleep(0.002)
        return lenses

    def document(self, file: str) -> dict[str, object]:
        return {"uri": (self.root / file).as_uri()}

    def request(self, method: str, params: object) -> Any:
        number = next(self.numbers)
        self.send(id=number, method=method, params=params)
        while "method" in (message := self.receive()) or message["id"] != number:
            if "method" in message and "id" in message:
                self.send(id=message["id"], result=None)
        if "error" in message:
            raise BenchmarkError(f"`tctx lsp` refused {method}: {message['error']}")
        return message["result"]

    def send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.to_server.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.to_server.flush()

    def receive(self) -> Any:
        while True:
            header = re.match(rb"Content-Length: (\d+)\r\n\r\n", self.unread)
            if header and len(self.unread) >= (end := header.end() + int(header[1])):
                body, self.unread = self.unread[header.end() : end], self.unread[end:]
                return json.loads(body)
            is_ready = select.select([self.from_server], [], [], PATIENCE_SECONDS)[0]
            if not (is_ready and (more := os.read(self.from_server.fileno(), 1 << 16))):
                raise BenchmarkError("`tctx lsp` has stopped answering")
            self.unread += more


@contextmanager
def connected(binary: Path, root: Path, environment: Environment) -> Iterator[Editor]:
    pipe = subprocess.PIPE
    with subprocess.Popen([binary, "lsp"], cwd=root, env=environment, stdin=pipe, stdout=pipe) as server:
        assert server.stdin and server.stdout
        try:
            editor = Editor(root, server.stdin, server.stdout)
            editor.request("initialize", {"rootUri": root.as_uri(), "capabilities": CAPABILITIES})
            editor.send(method="initialized", params={})
            yield editor
        finally:
            server.terminate()
