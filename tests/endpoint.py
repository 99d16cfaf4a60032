"""A scripted server on loopback that speaks as OpenAI, Anthropic, Gemini, OpenRouter and Ollama do.

    with Endpoint(lambda request: "C") as endpoint:
        model = endpoint.model()

The reply function returns text, or a `Reply` such as `limit()`, `stall()`, `refuse()` or
`garble()`. It runs in a thread of its own for each connection.
"""

import contextlib
import json
import math
import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from osdg_kit import llm
from tests import shapes

ROOTS = {"anthropic": "", "gemini": "/v1beta", "openrouter": "/api/v1", "azure": ""}
ROOTS |= {"ollama": "", "ollama_chat": ""}
PATHS = {
    "anthropic": "/messages",
    "gemini": ":generateContent",
    "openrouter": "^/api/v1/",
    "ollama": "^/api/",
    "openai": "",
}


@dataclass(frozen=True)
class Request:
    """One request, the same under every protocol. `number` counts from 0."""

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
        body = self.body
        if self.protocol == "gemini":
            system = body.get("system_instruction", body.get("systemInstruction", {})).get("parts")
            turns = [(turn["role"], turn["parts"]) for turn in body["contents"]]
        else:
            system = body.get("system")
            given = body.get("messages") or [{"role": "user", "content": body["prompt"]}]
            turns = [(turn["role"], turn["content"]) for turn in given]
        return [
            {"role": role.replace("model", "assistant"), "content": _text(content)}
            for role, content in [("system", system), *turns]
            if content is not None
        ]

    @property
    def prompt(self):
        """Every message, joined."""
        return "\n\n".join(message["content"] for message in self.messages)


@dataclass(frozen=True)
class Reply:
    """What to send back.

    tokens: the counts of prompt, reply and perhaps reasoning; () for no usage at all.
    error: a name in `shapes.ERRORS`. `retry_after` goes where that provider puts it.
    raw: the whole body. drop: close the connection. trickle: send blank lines for so long first.
    """

    text: str | None = ""
    finish: str = "stop"
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    tokens: tuple[int, ...] | None = None
    cost: float | None = None
    error: str | None = None
    retry_after: float | str | None = None
    raw: bytes | None = None
    drop: bool = False
    trickle: float = 0


def stall(seconds=3600, text=""):
    """Answer late, or when the endpoint closes."""
    return Reply(text, delay=seconds)


def fail(status, message="The test endpoint failed.", retry_after=None):
    return Reply(message, status=status, retry_after=retry_after)


def limit(retry_after=None):
    return Reply(error="limit", retry_after=retry_after)


def refuse():
    return Reply("I won't answer that.", finish="refusal")


def garble():
    return Reply("Lorem ipsum, with no answer in it.")


def cut_off(text):
    return Reply(text, finish="length")


def broken_off(text):
    return Reply(text, finish="broken")


def limited(reply, limiter, *, tokens=False, retry_after=True):
    """`reply` behind one of `tests.limits`, on requests or on the tokens of their prompts."""
    lock = threading.Lock()

    def behind(request):
        with lock:
            wait = limiter.wait(time.monotonic(), len(request.prompt) // 4 if tokens else 1)
        return limit(math.ceil(wait) if retry_after else None) if wait else reply(request)

    return behind


class Endpoint:
    """The server. `requests` is its log, and `peak` the most requests that it held at once."""

    def __init__(self, reply=lambda request: "OK", *, latency=0.0, key=None):
        self.reply, self.latency, self.key = reply, latency, key
        self.requests = []
        self.addressing = []  # the path and the headers of each request, as one text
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
        """A model served here. The start of its name chooses the protocol."""
        address = self.root + ROOTS.get(name.partition("/")[0], "/v1")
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
            self._closing.wait(reply.delay + (0 if reply.error else self.latency))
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
        endpoint.addressing.append(f"{self.path}\n{self.headers}")
        protocol = next(name for name, path in PATHS.items() if re.search(path, self.path))
        named = (self.headers[name] for name in ("x-api-key", "x-goog-api-key", "api-key"))
        key = next(filter(None, named), self.headers.get("Authorization", "").split(" ")[-1])
        if self.path == "/api/show":  # litellm asks Ollama about a model that it does not know
            self.send_error(404)
            return
        body = json.loads(data)
        if protocol == "gemini":
            body["model"] = re.search("models/(.*):", self.path)[1]
        request, reply = endpoint._serve(protocol, key or None, body)
        if reply.drop:
            self.close_connection = True
            return
        status, headers, content = _response(request, reply)
        blanks = int(reply.trickle / 0.1)
        self.send_response(status)
        headers = {"Content-Type": "application/json", **headers, **reply.headers}
        for name, value in (headers | {"Content-Length": blanks + len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        for _ in range(blanks):
            self.wfile.write(b"\n")
            endpoint._closing.wait(0.1)
        self.wfile.write(content)


def _text(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _response(request, reply):
    protocol, headers = request.protocol, {}
    if reply.error:
        status, body = shapes.ERRORS[reply.error][protocol]
    elif reply.status != 200:
        status, body = shapes.error(protocol, reply.status, reply.text)
    else:
        counted = len(request.prompt) // 4 + 1, len(reply.text or "") // 4 + 1
        tokens = counted if reply.tokens is None else reply.tokens
        parts = reply.text, reply.finish, tokens and (*tokens, 0)[:3], reply.cost
        status, body = 200, shapes.completion(protocol, request.model, *parts)
    if reply.retry_after is not None and protocol == "gemini":
        wait = shapes.google("RetryInfo", retryDelay=f"{reply.retry_after}s")
        body = {"error": body["error"] | {"details": [*body["error"]["details"], wait]}}
    elif reply.retry_after is not None:
        headers["Retry-After"] = reply.retry_after
    return status, headers, json.dumps(body).encode() if reply.raw is None else reply.raw
