"""A package index on loopback, with one package that needs 39 others."""

import io
import itertools
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PACKAGE = "tracekit"
_KINDS = ("api", "exporter", "format", "sampler", "context")
_TOPICS = ("core", "http", "json", "grpc", "file", "queue", "clock", "text")
PARTS = [f"{PACKAGE}_{kind}_{topic}" for kind, topic in itertools.product(_KINDS, _TOPICS)][1:]


class Index(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.pages = {}
        for number, name in enumerate([PACKAGE, *PARTS]):
            version = f"{1 + number % 4}.{number * 7 % 23}.{number % 3}"
            file = f"{name}-{version}-py3-none-any.whl"
            self.pages[f"/simple/{name.replace('_', '-')}/"] = (
                f'<a href="/files/{file}">{file}</a>'.encode()
            )
            self.pages[f"/files/{file}"] = _wheel(name, version, PARTS if name == PACKAGE else [])
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        page = self.server.pages.get(self.path, b"")
        self.send_response(200 if page else 404)
        self.send_header("content-type", "application/zip" if ".whl" in self.path else "text/html")
        self.send_header("content-length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)


def _wheel(name, version, needs):
    info, data = f"{name}-{version}.dist-info", io.BytesIO()
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    with zipfile.ZipFile(data, "w") as wheel:
        wheel.writestr(f"{name}.py", "".join(f"import {need}\n" for need in needs))
        wheel.writestr(
            f"{info}/METADATA", "\n".join(fields + [f"Requires-Dist: {need}" for need in needs])
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return data.getvalue()
