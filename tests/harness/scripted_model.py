"""A language model that follows a script, behind an OpenAI-style endpoint on loopback."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class Answer:
    text: str = ""
    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    reasoning: str = ""
    status: int = 200
    delay_s: float = 0
    words_per_s: float = 5000
    # Ends the stream after the text, without finishing the message.
    drop: bool = False


@dataclass(frozen=True)
class Prompt:
    body: dict[str, Any]
    at: float

    def texts(self, *roles: str) -> list[str]:
        contents = [m["content"] for m in self.body["messages"] if m["role"] in roles and m.get("content")]
        return [(c if isinstance(c, str) else "".join(p["text"] for p in c)).strip() for c in contents]

    @property
    def question(self) -> str:
        return self.texts("user")[-1]

    @property
    def tool_result(self) -> str | None:
        last = self.body["messages"][-1]
        return last["content"] if last["role"] == "tool" else None


class ScriptedModel:
    def __init__(self) -> None:
        self.script: Callable[[Prompt], Answer | str] = lambda _: "This is the scripted answer."
        self.prompts: list[Prompt] = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                prompt = Prompt(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), time.time())
                model.prompts.append(prompt)
                answer = model.script(prompt)
                try:
                    _send(self, Answer(answer) if isinstance(answer, str) else answer)
                except ConnectionError:
                    self.close_connection = True

            def log_message(self, *_: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answers(self, *answers: Answer | str) -> None:
        """Gives these in turn, and the last one from then on."""
        first = len(self.prompts)
        self.script = lambda _: answers[min(len(self.prompts) - first, len(answers)) - 1]

    def configure_pi(self, agent_dir: Path) -> None:
        """Makes this the only model of the pi whose PI_CODING_AGENT_DIR is `agent_dir`."""
        provider = {
            "baseUrl": self.url,
            "api": "openai-completions",
            "apiKey": "none",
            "models": [{"id": "m1"}],
        }
        agent_dir.mkdir(parents=True, exist_ok=True)
        (agent_dir / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
        defaults = {"defaultProvider": "scripted", "defaultModel": "m1"}
        (agent_dir / "settings.json").write_text(json.dumps(defaults))


def _send(http: BaseHTTPRequestHandler, answer: Answer) -> None:
    time.sleep(answer.delay_s)
    http.send_response(answer.status)
    http.send_header("Content-Type", "text/event-stream" if answer.status == 200 else "application/json")
    http.end_headers()
    if answer.status != 200:
        http.wfile.write(json.dumps({"error": {"message": answer.text or "Scripted failure"}}).encode())
        return
    for delta, finish in _deltas(answer):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        chunk = {
            "id": "c",
            "object": "chat.completion.chunk",
            "created": 0,
            "model": "m1",
            "choices": [choice],
        }
        http.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
    if not answer.drop:
        http.wfile.write(b"data: [DONE]\n\n")


def _deltas(answer: Answer) -> Iterator[tuple[dict[str, Any], str | None]]:
    if answer.reasoning:
        yield {"reasoning_content": answer.reasoning}, None
    start = time.monotonic()
    for i, word in enumerate(answer.text.split(" ") if answer.text else []):
        time.sleep(max(0, start + i / answer.words_per_s - time.monotonic()))
        # As with real tokenizers, a word brings the space before it.
        yield {"content": f" {word}" if i else word}, None
    if answer.tool:
        function = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": f"call_{time.monotonic_ns()}", "type": "function", "function": function}
        yield {"tool_calls": [call]}, None
    if not answer.drop:
        yield {}, "tool_calls" if answer.tool else "stop"
