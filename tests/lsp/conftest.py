"""Fixtures that start `baton lsp` in the test's own folder."""

import pytest
from lsp_client import Client, Document

CAPABILITIES = {
    "textDocument": {
        "completion": {"completionItem": {"snippetSupport": True}},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "rename": {"prepareSupport": True},
    },
    "window": {"workDoneProgress": True, "showDocument": {"support": True}},
}

NETWORK = """\
#[version = "0.0.5"]
def @main(%x: Tensor[(1, 3, 8, 8), float32], %conv.weight: Tensor[(4, 3, 3, 3), float32]) {
  %0 = nn.conv2d(%x, %conv.weight, padding=[1, 1, 1, 1]) /* span=/stem/Conv:0:0 */;
  %1 = nn.relu(%0);
  let %flat = nn.batch_flatten(%1);
  nn.softmax(%flat)
}
"""


class Server(Client):
    def __init__(self, baton):
        super().__init__([baton.path, "lsp"])
        self.folder = baton.folder

    def open(self, text=NETWORK, name="model.relay"):
        return Document(self, (self.folder / name).as_uri(), text)

    def published(self, path):
        """The next diagnostics that are pushed for a file."""
        while (params := self.received("textDocument/publishDiagnostics"))["uri"] != path.as_uri():
            pass
        return params["diagnostics"]


@pytest.fixture
def start_server(baton):
    started = []

    def start(capabilities=CAPABILITIES, options=None, initialize=True):
        started.append(Server(baton))
        if initialize:
            started[-1].initialize(baton.folder, capabilities, options)
        return started[-1]

    yield start
    for server in started:
        assert server.close() in (0, 1)
        assert not [message for message in server.backlog if "internal error" in str(message)]


@pytest.fixture
def server(start_server):
    return start_server()
