"""The client's end of JSON-RPC. It keeps every frame."""

import contextlib
import itertools
import json
import subprocess
import threading
from collections import defaultdict
from concurrent.futures import Future

from .programs import MARLINE, PATIENCE

NO_ANSWER = object()


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.message = error["code"], error["message"]


class Rpc:
    def __init__(self, transmit):
        self.frames = []
        self.serves = {}
        self.hears = {}
        self._transmit = transmit
        self._answers = defaultdict(Future)
        self._ids = itertools.count(1)
        self._lock = threading.RLock()

    def request(self, method, id=None, **params):
        id = next(self._ids) if id is None else id
        answer = self._answers[id]
        self.send(id=id, method=method, params=params)
        return answer

    def call(self, method, **params):
        return self.result(self.request(method, **params))

    @staticmethod
    def result(answer):
        frame = answer.result(PATIENCE)
        if "error" in frame:
            raise Refused(frame["error"])
        return frame["result"]

    def send(self, **fields):
        with self._lock:
            self.frames.append((False, fields))
            self._transmit({"jsonrpc": "2.0", **fields})

    def notify(self, method, **params):
        self.send(method=method, params=params)

    def received(self, method):
        return [
            f.get("params") for ours, f in list(self.frames) if ours and f.get("method") == method
        ]

    def errors(self):
        return [frame for ours, frame in list(self.frames) if ours and "error" in frame]

    def take(self, frame):
        self.frames.append((True, frame))
        if "method" not in frame:
            if frame["id"] is not None:
                self._answers[frame["id"]].set_result(frame)
        elif "id" in frame:
            threading.Thread(target=self._serve, args=(frame,), daemon=True).start()
        elif frame["method"] in self.hears:
            self.hears[frame["method"]](frame["params"])

    def _serve(self, frame):
        try:
            result = self.serves[frame["method"]](frame.get("params"))
        except Refused as error:
            self.send(id=frame["id"], error={"code": error.code, "message": error.message})
        else:
            if result is not NO_ANSWER:
                self.send(id=frame["id"], result=result)


class Child(Rpc):
    """The real `marline acp` or `marline lsp`."""

    def __init__(self, command, env, **popen):
        super().__init__(lambda frame: self.write(self._framed(json.dumps(frame).encode())))
        self._has_headers, pipe = command == "lsp", subprocess.PIPE
        self.process = subprocess.Popen(
            [MARLINE, command],
            env=env,
            cwd="/",
            stdin=pipe,
            stdout=pipe,
            **{"stderr": pipe} | popen,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def write(self, data):
        with self._lock, contextlib.suppress(BrokenPipeError, ValueError):
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def kill(self):
        self.process.kill()
        self.close()

    def close(self):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        self._reader.join(PATIENCE)
        return self.process.returncode

    def _framed(self, body):
        return (
            b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
            if self._has_headers
            else body + b"\n"
        )

    def _read(self):
        for line in self.process.stdout:
            if not line.endswith(b"\n"):
                break  # it was killed while writing
            if self._has_headers:
                line = self.process.stdout.read(int(line.removeprefix(b"Content-Length:")) + 2)
            self.take(json.loads(line))
