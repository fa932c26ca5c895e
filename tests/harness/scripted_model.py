"""A language model that follows a script, behind OpenAI-style and Anthropic-style endpoints on loopback."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

# How Claude Code names the tools that the gateway serves to it.
_SERVED = "mcp__orderwire__"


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
    # The text stops after its first word until this is set.
    resume: threading.Event | None = None


@dataclass(frozen=True)
class Prompt:
    body: dict[str, Any]
    at: float

    def texts(self, *roles: str) -> list[str]:
        messages = [{"role": "system", "content": self.body.get("system")}, *self.body["messages"]]
        texts = (_text(message.get("content")) for message in messages if message["role"] in roles)
        return [text.strip() for text in texts if text]

    @property
    def tools(self) -> set[str]:
        names = (tool.get("function", tool)["name"] for tool in self.body.get("tools", []))
        return {name.removeprefix(_SERVED) for name in names}

    @property
    def question(self) -> str:
        return self.texts("user")[-1]

    @property
    def tool_result(self) -> str | None:
        last = next(m for m in reversed(self.body["messages"]) if m["role"] != "system")
        if last["role"] == "tool":
            return str(last["content"])
        blocks = last["content"] if isinstance(last["content"], list) else []
        return next((_text(block["content"]) for block in blocks if block["type"] == "tool_result"), None)


def _text(content: str | list[dict[str, Any]] | None) -> str:
    """Without the reminders that Claude Code puts beside the user's words."""
    if not isinstance(content, list):
        return content or ""
    texts = (block.get("text", "") for block in content)
    return "".join(text for text in texts if not text.startswith("<system-reminder>"))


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
                events = _anthropic_events if self.path.startswith("/v1/messages") else _openai_events
                answer = model.script(prompt)
                try:
                    answer = Answer(answer) if isinstance(answer, str) else answer
                    _send(self, answer, events(answer, prompt))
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

    def claude_environment(self, config_dir: Path) -> dict[str, str]:
        """The variables that make this Claude Code's only model, and keep its files in `config_dir`."""
        return {
            "CLAUDE_CONFIG_DIR": str(config_dir),
            "ANTHROPIC_BASE_URL": self.url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": "none",
        }


def _send(http: BaseHTTPRequestHandler, answer: Answer, events: Iterator[str]) -> None:
    time.sleep(answer.delay_s)
    http.send_response(answer.status)
    http.send_header("Content-Type", "text/event-stream" if answer.status == 200 else "application/json")
    http.end_headers()
    if answer.status != 200:
        http.wfile.write(json.dumps({"error": {"message": answer.text or "Scripted failure"}}).encode())
        return
    for event in events:
        http.wfile.write(f"{event}\n\n".encode())


def _paced(text: str, answer: Answer) -> Iterator[str]:
    start = time.monotonic()
    for i, word in enumerate(text.split(" ") if text else []):
        time.sleep(max(0, start + i / answer.words_per_s - time.monotonic()))
        # As with real tokenizers, a word brings the space before it.
        yield f" {word}" if i else word
        if answer.resume and not i:
            answer.resume.wait(60)
            start = time.monotonic()


def _openai_events(answer: Answer, _: Prompt) -> Iterator[str]:
    def event(delta: dict[str, Any], finish: str | None = None) -> str:
        chunk = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m1"}
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps(chunk | {'choices': [choice]})}"

    for field_name, text in (("reasoning_content", answer.reasoning), ("content", answer.text)):
        yield from (event({field_name: word}) for word in _paced(text, answer))
    if answer.tool:
        function = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": f"call_{time.monotonic_ns()}", "type": "function", "function": function}
        yield event({"tool_calls": [call]})
    if not answer.drop:
        yield event({}, "tool_calls" if answer.tool else "stop")
        yield "data: [DONE]"


def _anthropic_events(answer: Answer, prompt: Prompt) -> Iterator[str]:
    def event(kind: str, **fields: Any) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}"

    blocks: list[tuple[dict[str, Any], Iterator[dict[str, Any]]]] = []
    if answer.reasoning:
        thoughts = _paced(answer.reasoning, answer)
        block = {"type": "thinking", "thinking": "", "signature": "scripted"}
        blocks.append((block, ({"type": "thinking_delta", "thinking": word} for word in thoughts)))
    if answer.text:
        words = _paced(answer.text, answer)
        blocks.append(({"type": "text", "text": ""}, ({"type": "text_delta", "text": w} for w in words)))
    if answer.tool:
        served = any(tool["name"] == _SERVED + answer.tool for tool in prompt.body.get("tools", []))
        name = _SERVED + answer.tool if served else answer.tool
        call = {"type": "tool_use", "id": f"toolu_{time.monotonic_ns()}", "name": name, "input": {}}
        arguments = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
        blocks.append((call, iter([arguments])))
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{time.monotonic_ns()}", "type": "message", "role": "assistant", "content": []}
    yield event("message_start", message=message | {"model": prompt.body["model"], "usage": usage})
    for index, (start, deltas) in enumerate(blocks):
        yield event("content_block_start", index=index, content_block=start)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        if answer.drop:
            return
        yield event("content_block_stop", index=index)
    yield event(
        "message_delta", delta={"stop_reason": "tool_use" if answer.tool else "end_turn"}, usage=usage
    )
    yield event("message_stop")
