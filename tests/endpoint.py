"""A scripted server on loopback that speaks the OpenAI and Anthropic chat protocols.

    with Endpoint(lambda request: "C") as endpoint:
        model = endpoint.model()

The reply function returns text, or a `Reply` such as `limit()`, `stall()`, `refuse()` or
`garble()`. It runs in a thread of its own for each connection.
"""

import contextlib
import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from osdg_kit import llm


@dataclass(frozen=True)
class Request:
    """One request, the same under either protocol. `number` counts from 0."""

    number: int
    time: float
    protocol: str
    key: str | None
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def messages(self):
        system = (
            [{"role": "system", "content": self.body["system"]}] if "system" in self.body else []
        )
        return [
            {"role": message["role"], "content": _text(message["content"])}
            for message in system + self.body["messages"]
        ]

    @property
    def prompt(self):
        """Every message, joined."""
        return "\n\n".join(message["content"] for message in self.messages)


@dataclass(frozen=True)
class Reply:
    """What to send back. `raw` replaces the whole body; `drop` closes the connection instead."""

    text: str | None = ""
    finish: str = "stop"
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    tokens: tuple[int, int] | None = None
    raw: bytes | None = None
    drop: bool = False


def stall(seconds=3600, text=""):
    """Answer late, or when the endpoint closes."""
    return Reply(text, delay=seconds)


def fail(status, message="The test endpoint failed.", retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Reply(message, status=status, headers=headers)


def limit(retry_after=None):
    return fail(429, "Too many requests.", retry_after)


def refuse():
    return Reply("I won't answer that.", finish="refusal")


def garble():
    return Reply("Lorem ipsum, with no answer in it.")


def cut_off(text):
    return Reply(text, finish="length")


class Endpoint:
    """The server. `requests` is its log, and `peak` the most requests that it held at once."""

    def __init__(self, reply=lambda request: "OK", *, latency=0.0, key=None):
        self.reply, self.latency, self.key = reply, latency, key
        self.requests = []
        self.peak = 0
        self._active = 0
        self._queued = deque()
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def model(self, name="openai/test-endpoint", **settings):
        """A model served here. A name that starts with anthropic/ speaks that protocol."""
        address = self.root if name.startswith("anthropic/") else self.url
        return llm.Model(name, api_base=address, **settings)

    def queue(self, *replies):
        """Send these next, and then go back to the reply function."""
        self._queued.extend(replies)

    def wait_for(self, requests, timeout=120):
        """Block until this many requests have arrived."""
        with self._changed:
            arrived = self._changed.wait_for(lambda: len(self.requests) >= requests, timeout)
        assert arrived, f"{len(self.requests)} requests arrived, not {requests}"

    def _serve(self, protocol, key, body):
        with self._changed:
            request = Request(len(self.requests), time.time(), protocol, key, body)
            self.requests.append(request)
            self._active += 1
            self.peak = max(self.peak, self._active)
            reply = self._queued.popleft() if self._queued else None
            self._changed.notify_all()
        try:
            if self.key is not None and key != self.key:
                reply = fail(401, f"Incorrect API key provided: {key}.")
            elif reply is None:
                reply = self.reply(request)
            reply = reply if isinstance(reply, Reply) else Reply(reply)
            self._closing.wait(self.latency + reply.delay)
            return request, reply
        finally:
            with self._changed:
                self._active -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):  # a client that was killed, or gave up
            super().handle()

    def log_message(self, *_):
        pass

    def do_POST(self):
        endpoint = self.server.endpoint
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length or endpoint._closing.is_set():
            self.close_connection = True
            return
        protocol = "anthropic" if self.path.endswith("/messages") else "openai"
        key = self.headers["x-api-key"] or self.headers.get("Authorization", "").split(" ")[-1]
        request, reply = endpoint._serve(protocol, key or None, json.loads(data))
        if reply.drop:
            self.close_connection = True
            return
        body = json.dumps(_body(request, reply)).encode() if reply.raw is None else reply.raw
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _text(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _body(request, reply):
    if reply.status != 200:
        return {"type": "error", "error": {"type": "error", "message": reply.text}}
    read, written = reply.tokens or (len(request.prompt) // 4 + 1, len(reply.text or "") // 4 + 1)
    common = {"id": f"reply-{request.number}", "model": request.model}
    if request.protocol == "anthropic":
        return common | {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": reply.text}] if reply.text else [],
            "stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(
                reply.finish, "refusal"
            ),
            "usage": {"input_tokens": read, "output_tokens": written},
        }
    message, finish = {"role": "assistant", "content": reply.text}, reply.finish
    if finish == "refusal":
        message, finish = message | {"content": None, "refusal": reply.text}, "stop"
    return common | {
        "object": "chat.completion",
        "created": int(request.time),
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }
