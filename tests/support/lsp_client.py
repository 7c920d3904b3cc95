"""A small client that drives a language server process as an editor does. The benchmark uses it too."""

from __future__ import annotations

import json
import os
import re
import select
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Json = Any
PATIENCE_SECONDS = 60


class RequestFailed(Exception):
    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.code = error["code"]


class Client:
    def __init__(self, command: Sequence[str | Path]) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        self.unread = bytearray()
        self.backlog: list[Json] = []
        self.last_id = 0
        self.encoding = "utf-16"
        self.capabilities: Json = {}

    def initialize(self, root: Path, capabilities: Json = None, options: Json = None) -> None:
        params = {"processId": None, "rootUri": root.as_uri(), "capabilities": capabilities or {}}
        self.capabilities = self.request("initialize", {**params, "initializationOptions": options or {}})[
            "capabilities"
        ]
        self.encoding = self.capabilities.get("positionEncoding", "utf-16")
        self.notify("initialized", {})

    def close(self) -> int:
        self.input.close()
        status = self.process.wait(PATIENCE_SECONDS)
        self.output.close()
        return status

    def write(self, data: bytes) -> None:
        self.input.write(data)
        self.input.flush()

    @staticmethod
    def frame(message: Json) -> bytes:
        body = message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0", **message}).encode()
        return b"Content-Length: %d\r\n\r\n" % len(body) + body

    def notify(self, method: str, params: Json = None) -> None:
        self.write(self.frame({"method": method, "params": params}))

    def start(self, method: str, params: Json = None) -> int:
        self.last_id += 1
        self.write(self.frame({"id": self.last_id, "method": method, "params": params}))
        return self.last_id

    def finish(self, identifier: int | str | None) -> Json:
        response = self.wait(lambda message: "method" not in message and message["id"] == identifier)
        if "error" in response:
            raise RequestFailed(response["error"])
        return response["result"]

    def request(self, method: str, params: Json = None) -> Json:
        return self.finish(self.start(method, params))

    def wait(self, wanted: Callable[[Json], bool]) -> Json:
        """Takes the first message that is wanted. Others are kept, and the server's requests are granted."""
        for at, message in enumerate(self.backlog):
            if wanted(message):
                return self.backlog.pop(at)
        while True:
            message = self.read()
            if "method" in message and "id" in message:
                self.write(self.frame({"id": message["id"], "result": None}))
            if wanted(message):
                return message
            self.backlog.append(message)

    def received(self, method: str) -> Json:
        return self.wait(lambda message: message.get("method") == method).get("params")

    def read(self) -> Json:
        return json.loads(self.read_body())

    def read_body(self) -> bytearray:
        while True:
            header = re.match(rb"Content-Length: (\d+)\r\n\r\n", self.unread)
            if header and len(self.unread) >= (end := header.end() + int(header[1])):
                body = self.unread[header.end() : end]
                del self.unread[:end]
                return body
            assert select.select([self.output], [], [], PATIENCE_SECONDS)[0], "the server does not answer"
            chunk = os.read(self.output.fileno(), 1 << 16)
            assert chunk, "the server has ended"
            self.unread += chunk


class Document:
    """An open document, with the client's own copy of its text."""

    def __init__(self, client: Client, uri: str, text: str, language: str = "relay") -> None:
        self.client, self.uri, self.text, self.version = client, uri, text, 1
        item = {"uri": uri, "languageId": language, "version": 1, "text": text}
        client.notify("textDocument/didOpen", {"textDocument": item})

    def width(self, text: str) -> int:
        return len(text.encode()) if self.client.encoding == "utf-8" else len(text.encode("utf-16-le")) // 2

    def position(self, index: int) -> Json:
        lines = re.split(r"\r\n|\r|\n", self.text[:index])
        return {"line": len(lines) - 1, "character": self.width(lines[-1])}

    def index(self, position: Json) -> int:
        starts = [0, *(ending.end() for ending in re.finditer(r"\r\n|\r|\n", self.text))]
        index, left = starts[position["line"]], position["character"]
        while left > 0:
            left -= self.width(self.text[index])
            index += 1
        return index

    def at(self, marked: str) -> Json:
        """The position of `|` in the first occurrence of the text around it."""
        return self.position(self.text.index(marked.replace("|", "")) + max(marked.find("|"), 0))

    def span(self, text: str) -> Json:
        begin = self.text.index(text)
        return {"start": self.position(begin), "end": self.position(begin + len(text))}

    def slice(self, span: Json) -> str:
        return self.text[self.index(span["start"]) : self.index(span["end"])]

    def change_message(self, *changes: Json) -> bytes:
        self.version += 1
        params = {"textDocument": {"uri": self.uri, "version": self.version}, "contentChanges": changes}
        return self.client.frame({"method": "textDocument/didChange", "params": params})

    def send_changes(self, *changes: Json) -> None:
        self.client.write(self.change_message(*changes))

    def splice(self, begin: int, end: int, text: str) -> None:
        self.send_changes({"range": {"start": self.position(begin), "end": self.position(end)}, "text": text})
        self.text = self.text[:begin] + text + self.text[end:]

    def replace(self, old: str, new: str) -> None:
        begin = self.text.index(old)
        self.splice(begin, begin + len(old), new)

    def apply(self, edits: Json) -> str:
        """Makes a list of text edits, or a workspace edit, and gives the new text."""
        if isinstance(edits, dict):
            edits = edits["changes"][self.uri] if "changes" in edits else edits["documentChanges"][0]["edits"]
        spans = [
            (self.index(e["range"]["start"]), self.index(e["range"]["end"]), n) for n, e in enumerate(edits)
        ]
        for begin, end, number in sorted(spans, reverse=True):
            self.splice(begin, end, edits[number]["newText"])
        return self.text

    def ask(self, method: str, marked: str | None = None, **params: Json) -> Json:
        if marked is not None:
            params["position"] = self.at(marked)
        return self.client.request(f"textDocument/{method}", {"textDocument": {"uri": self.uri}, **params})

    def pushed(self) -> Json:
        """Waits for the next diagnostics that are pushed for the current version."""

        def is_current(message: Json) -> bool:
            is_push = message.get("method") == "textDocument/publishDiagnostics"
            return is_push and (message["params"]["uri"], message["params"].get("version")) == (
                self.uri,
                self.version,
            )

        return self.client.wait(is_current)["params"]["diagnostics"]

    def errors(self) -> Json:
        return [item for item in self.ask("diagnostic")["items"] if item["severity"] == 1]

    def hover(self, marked: str) -> str:
        return str(self.ask("hover", marked)["contents"]["value"])

    def hints(self) -> list[tuple[int, str]]:
        return [
            (hint["position"]["line"], hint["label"])
            for hint in self.ask("inlayHint", range=self.span(self.text))
        ]

    def close(self) -> None:
        self.client.notify("textDocument/didClose", {"textDocument": {"uri": self.uri}})
