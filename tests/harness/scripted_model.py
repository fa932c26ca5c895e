"""A language model that follows a script, behind OpenAI-style and Anthropic-style endpoints on loopback.

It refuses the requests that the real ones refuse, and fails in their shapes.
"""

import contextlib
import itertools
import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Literal, Self

from tests.harness.api_rules import Signer, anthropic_faults, openai_faults

# How Claude Code names the tools that the gateway serves to it.
_SERVED = "mcp__orderwire__"
_BYTES_PER_TOKEN = 4
_LONGEST_WAIT_S = 120
# Anthropic's type of error for each status, and OpenAI's code.
_ERRORS = {
    400: ("invalid_request_error", None),
    401: ("authentication_error", "invalid_api_key"),
    402: ("billing_error", None),
    403: ("permission_error", None),
    404: ("not_found_error", "model_not_found"),
    413: ("request_too_large", None),
    429: ("rate_limit_error", "rate_limit_exceeded"),
    504: ("timeout_error", None),
    529: ("overloaded_error", None),
}
# Anthropic's stop reason, and OpenAI's.
_STOPS = {
    "end": ("end_turn", "stop"),
    "tool": ("tool_use", "tool_calls"),
    "length": ("max_tokens", "length"),
    "window": ("model_context_window_exceeded", "length"),
    "refusal": ("refusal", "content_filter"),
}


@dataclass(frozen=True)
class Answer:
    text: str = ""
    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    reasoning: str = ""
    # With any other, `text` is the error's message.
    status: int = 200
    # The error's whole body, for a provider with a shape of its own.
    body: dict[str, Any] | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # Cut off by the token limit, the end of the context window or a filter. A tool call lacks its end.
    stop: Literal["length", "window", "refusal"] | None = None
    # After the text, the stream reports the error of this status.
    stream_error: int | None = None
    # Sends nothing, not even headers; or opens the message and sends no more. The connection stays up.
    hang: Literal["before headers", "after start"] | None = None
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
    anthropic: bool = False
    tokens: int = 1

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
        # Why each request was refused. These never reach the script, and are not among `prompts`.
        self.refused: list[str] = []
        self.context_tokens = 200_000
        model = self

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True
            timeout = _LONGEST_WAIT_S

            def do_POST(self) -> None:
                raw = self.rfile.read(int(self.headers["Content-Length"]))
                anthropic = self.path.startswith("/v1/messages")
                prompt = Prompt(json.loads(raw), time.time(), anthropic, len(raw) // _BYTES_PER_TOKEN)
                answer = model._answer(prompt, self.headers.get("anthropic-beta", ""))
                with contextlib.suppress(ConnectionError, TimeoutError):
                    _send(self, answer, prompt)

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

    def configure_pi(self, agent_dir: Path, api: str = "openai-completions", **model: Any) -> None:
        """Makes this the only model of the pi whose PI_CODING_AGENT_DIR is `agent_dir`.

        `api` can also be "anthropic-messages". `model` is more of its entry in pi's models.json.
        """
        provider = {
            "baseUrl": self.url.removesuffix("/v1") if api == "anthropic-messages" else self.url,
            "api": api,
            "apiKey": "none",
            "models": [{"id": "m1", **model}],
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

    def _answer(self, prompt: Prompt, betas: str) -> Answer:
        faults = anthropic_faults(prompt.body, betas) if prompt.anthropic else openai_faults(prompt.body)
        if fault := next(faults, None) or self._overflow(prompt):
            self.refused.append(fault)
            return Answer(fault, status=400)
        self.prompts.append(prompt)
        answer = self.script(prompt)
        return Answer(answer) if isinstance(answer, str) else answer

    def _overflow(self, prompt: Prompt) -> str | None:
        if prompt.tokens <= self.context_tokens:
            return None
        if prompt.anthropic:
            return f"prompt is too long: {prompt.tokens} tokens > {self.context_tokens} maximum"
        return (
            f"This model's maximum context length is {self.context_tokens} tokens. However, your messages "
            f"resulted in {prompt.tokens} tokens. Please reduce the length of the messages."
        )


def _send(http: BaseHTTPRequestHandler, answer: Answer, prompt: Prompt) -> None:
    time.sleep(answer.delay_s)
    if answer.hang != "before headers":
        streams = prompt.body.get("stream")
        status = answer.status if streams else answer.stream_error or answer.status
        http.send_response(status)
        http.send_header(
            "Content-Type", "text/event-stream" if streams and status == 200 else "application/json"
        )
        for name, value in answer.headers.items():
            http.send_header(name, value)
        if status == 200 and not streams:
            whole = json.dumps(_whole_message(answer, prompt)).encode()
            http.send_header("Content-Length", str(len(whole)))
        http.end_headers()
        if status != 200:
            body = answer.body or _error(status, answer.text or "Scripted failure", prompt)
            http.wfile.write(json.dumps(body).encode())
            return
        if not streams:
            http.wfile.write(whole[:-1] if answer.drop else whole)
            return
        for event in (_anthropic_events if prompt.anthropic else _openai_events)(answer, prompt):
            http.wfile.write(f"{event}\n\n".encode())
            if answer.hang:
                break
    if answer.hang:
        # Until the client gives up.
        http.rfile.read()


def _error(status: int, message: str, prompt: Prompt) -> dict[str, Any]:
    kind, code = _ERRORS.get(status, ("api_error", None))
    if prompt.anthropic:
        return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_scripted"}
    kind = "server_error" if status >= 500 else "requests" if status == 429 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def _stream_error(answer: Answer, prompt: Prompt) -> str:
    assert answer.stream_error
    message = "Overloaded" if answer.stream_error == 529 else "Internal server error"
    return json.dumps(answer.body or _error(answer.stream_error, message, prompt))


def _arguments(answer: Answer) -> str:
    whole = json.dumps(answer.arguments)
    return whole[: len(whole) * 3 // 4] if answer.stop else whole


def _stop_reason(answer: Answer, prompt: Prompt) -> str:
    anthropic, openai = _STOPS[answer.stop or ("tool" if answer.tool else "end")]
    return anthropic if prompt.anthropic else openai


def _output_tokens(answer: Answer, prompt: Prompt) -> int:
    """The agents tell the token limit from a full context by this."""
    limit = prompt.body.get("max_tokens") or prompt.body.get("max_completion_tokens")
    written = len(answer.reasoning + answer.text) // _BYTES_PER_TOKEN + 1
    return limit if limit and answer.stop == "length" else written


def _paced(text: str, answer: Answer) -> Iterator[str]:
    start = time.monotonic()
    for i, word in enumerate(text.split(" ") if text else []):
        time.sleep(max(0, start + i / answer.words_per_s - time.monotonic()))
        # As with real tokenizers, a word brings the space before it.
        yield f" {word}" if i else word
        if answer.resume and not i:
            answer.resume.wait(60)
            start = time.monotonic()


def _openai_events(answer: Answer, prompt: Prompt) -> Iterator[str]:
    def event(delta: dict[str, Any], finish: str | None = None, **more: Any) -> str:
        chunk = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m1"}
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps(chunk | {'choices': [choice]} | more)}"

    yield event({"role": "assistant", "content": ""})
    for field_name, text in (("reasoning_content", answer.reasoning), ("content", answer.text)):
        yield from (event({field_name: word}) for word in _paced(text, answer))
    if answer.tool:
        function = {"name": answer.tool, "arguments": _arguments(answer)}
        call = {"index": 0, "id": f"call_{time.monotonic_ns()}", "type": "function", "function": function}
        yield event({"tool_calls": [call]})
    if answer.stream_error:
        yield f"data: {_stream_error(answer, prompt)}"
    elif not answer.drop:
        usage = {"prompt_tokens": prompt.tokens, "completion_tokens": _output_tokens(answer, prompt)}
        usage["total_tokens"] = sum(usage.values())
        yield event({}, _stop_reason(answer, prompt), usage=usage)
        yield "data: [DONE]"


def _whole_message(answer: Answer, prompt: Prompt) -> dict[str, Any]:
    """Claude Code asks for one when a stream has failed."""
    message: dict[str, Any] = {}
    for line in _anthropic_events(replace(answer, drop=False), prompt):
        match json.loads(line.partition("data: ")[2]):
            case {"type": "message_start", "message": start}:
                message = start
            case {"content_block": block}:
                message["content"].append(block)
            case {"type": "message_delta", "delta": delta, "usage": usage}:
                message |= delta | {"usage": usage}
            case {"delta": {"partial_json": _}}:
                message["content"][-1]["input"] = answer.arguments
            case {"delta": {"type": kind} as delta}:
                part = kind.removesuffix("_delta")
                message["content"][-1][part] += delta[part]
    return message


def _anthropic_events(answer: Answer, prompt: Prompt) -> Iterator[str]:
    def event(kind: str, **fields: Any) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}"

    blocks: list[tuple[dict[str, Any], Iterator[dict[str, Any]]]] = []
    if answer.reasoning:
        thoughts = ({"type": "thinking_delta", "thinking": w} for w in _paced(answer.reasoning, answer))
        signature = {"type": "signature_delta", "signature": Signer(prompt.body).sign(answer.reasoning)}
        block = {"type": "thinking", "thinking": "", "signature": ""}
        blocks.append((block, itertools.chain(thoughts, [signature])))
    if answer.text:
        words = _paced(answer.text, answer)
        blocks.append(({"type": "text", "text": ""}, ({"type": "text_delta", "text": w} for w in words)))
    if answer.tool:
        served = any(tool["name"] == _SERVED + answer.tool for tool in prompt.body.get("tools", []))
        name = _SERVED + answer.tool if served else answer.tool
        call = {"type": "tool_use", "id": f"toolu_{time.monotonic_ns()}", "name": name, "input": {}}
        arguments = {"type": "input_json_delta", "partial_json": _arguments(answer)}
        blocks.append((call, iter([arguments])))
    usage = {"input_tokens": prompt.tokens, "output_tokens": 1}
    message = {"id": f"msg_{time.monotonic_ns()}", "type": "message", "role": "assistant", "content": []}
    yield event("message_start", message=message | {"model": prompt.body["model"], "usage": usage})
    for index, (start, deltas) in enumerate(blocks):
        yield event("content_block_start", index=index, content_block=start)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        if index < len(blocks) - 1 or not (answer.drop or answer.stream_error):
            yield event("content_block_stop", index=index)
    if answer.stream_error:
        yield f"event: error\ndata: {_stream_error(answer, prompt)}"
    elif not answer.drop:
        usage["output_tokens"] = _output_tokens(answer, prompt)
        yield event("message_delta", delta={"stop_reason": _stop_reason(answer, prompt)}, usage=usage)
        yield event("message_stop")
