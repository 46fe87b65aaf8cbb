"""A model server on loopback that does what a test tells it to."""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    at: float
    attempt: int = 1

    @property
    def item(self):
        return int(re.search(r"Question (\d+)", json.dumps(self.body["messages"]))[1])


@dataclass
class Say:
    """A generation, in the form of whichever API was called."""

    text: str = '{"answer": "A"}'
    finish: str = "stop"
    tokens: int = 7
    reasoning: str | None = None
    model: str | None = None

    def as_json(self, seen):
        model, message = (
            self.model or seen.body["model"],
            {"role": "assistant", "content": self.text},
        )
        if seen.path == "/api/chat":
            return {
                "model": model,
                "created_at": "2026-01-01T00:00:00Z",
                "message": message | {"thinking": self.reasoning},
                "done": True,
                "done_reason": self.finish,
                "eval_count": self.tokens,
            }
        message["reasoning_content"] = self.reasoning
        return {
            "object": "chat.completion",
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": self.finish}],
            "usage": {"completion_tokens": self.tokens},
        }


@dataclass
class Raw:
    status: int
    body: bytes = b'{"error": {"message": "Something broke."}}'
    headers: dict = field(default_factory=dict)


class Scripted(ThreadingHTTPServer):
    """`script` takes a `Seen` and gives a `Say` or a `Raw`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = lambda seen: Say()
        self.seen, self.most_at_once = [], 0
        self.released = threading.Event()
        self._at_once, self._lock = 0, threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def hang(self):
        self.released.wait(60)
        return Say()

    def asked(self, item):
        return [seen for seen in self.seen if seen.item == item]

    def answer(self, seen):
        with self._lock:
            seen.attempt = len(self.asked(seen.item)) + 1
            self.seen.append(seen)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        reply = self.script(seen)
        with self._lock:
            self._at_once -= 1
        return (
            Raw(200, json.dumps(reply.as_json(seen)).encode()) if isinstance(reply, Say) else reply
        )


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Seen(self.path, headers, body, time.monotonic()))
        usual = {"content-type": "application/json", "content-length": len(reply.body)}
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in (usual | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

    def log_message(self, *_):
        pass
