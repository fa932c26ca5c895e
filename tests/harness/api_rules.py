"""What Anthropic's Messages API and OpenAI's Chat Completions API refuse, in their own words."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

_THINKING = ("thinking", "redacted_thinking")
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_CACHE_MARKS = 4
_MIN_THINKING_TOKENS = 1024


class Signer:
    """Binds a thinking block to the system prompt, the tools and the messages before it.

    Thinking may be left out from the start or the end of a conversation, but not from between two blocks.
    See platform.claude.com/docs/en/build-with-claude/preserved-thinking/prefix-checks.
    """

    def __init__(self, body: Json) -> None:
        self._prefix = hashlib.sha256()
        # The last thinking block that the model was shown.
        self._previous = ""
        self.faults: list[str] = []
        # The API takes Claude Code's billing line out of the prompt.
        system = [b for b in _blocks(body.get("system")) if not b["text"].startswith("x-anthropic-billing")]
        for part in (*system, *(tool for tool in body.get("tools", []) if not tool.get("defer_loading"))):
            self._add("head", part)
        drop = _binding(body).get("prefix_mismatch_behavior") == "drop_block"
        for i, message in enumerate(body["messages"]):
            for j, block in enumerate(_blocks(message["content"])):
                if block["type"] in _THINKING:
                    self._check(f"messages.{i}.content.{j}", block, drop)
                else:
                    self._add(message["role"], block)

    def sign(self, thinking: str) -> str:
        prefix = self._prefix.hexdigest()[:16]
        return f"{_digest(prefix, self._previous, thinking)}.{prefix}.{self._previous}"

    def _add(self, role: str, block: Json) -> None:
        content = {name: value for name, value in block.items() if name != "cache_control"}
        if block.get("type") == "tool_result":
            content["content"] = [part.get("text") for part in _blocks(block.get("content"))]
        self._prefix.update(json.dumps([role, content], sort_keys=True).encode())

    def _check(self, path: str, block: Json, drop: bool) -> None:
        seal, prefix, previous, *_ = f"{block.get('signature')}..".split(".")
        invalid = f"{path}: Invalid `signature` in `thinking` block"
        if seal != _digest(prefix, previous, block.get("thinking", "")):
            self.faults.append(invalid)
        elif prefix == self._prefix.hexdigest()[:16] and self._previous in ("", previous):
            self._previous = seal
        elif not drop:
            self.faults.append(
                f"{invalid}. The block is bound to a different conversation. Remove the block, or set "
                '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
            )


def anthropic_faults(body: Json, betas: str) -> Iterator[str]:
    """Each is the message of a 400 `invalid_request_error`."""
    if _SURROGATE.search(json.dumps(body, ensure_ascii=False)):
        yield "The request body is not valid JSON: no low surrogate in string"
    if not body["messages"]:
        yield "messages: at least one message is required"
    yield from _thinking_faults(body, betas)
    names = [tool["name"] for tool in body.get("tools", [])]
    if len(set(names)) < len(names):
        yield "tools: Tool names must be unique."
    for i, name in enumerate(names):
        if not _NAME.fullmatch(name):
            yield f"tools.{i}.custom.name: String should match pattern '^{_NAME.pattern}$'"
    parts = [*body.get("tools", []), *_blocks(body.get("system"))]
    parts += [block for message in body["messages"] for block in _blocks(message["content"])]
    if (marks := sum(bool(part.get("cache_control")) for part in parts)) > _MAX_CACHE_MARKS:
        yield f"A maximum of {_MAX_CACHE_MARKS} blocks with cache_control may be provided. Found {marks}."
    yield from _content_faults(body["messages"])
    yield from _pairing_faults(body["messages"])
    yield from Signer(body).faults


def openai_faults(body: Json) -> Iterator[str]:
    """Each is the message of a 400 `invalid_request_error`."""
    if not body["messages"]:
        yield "Invalid 'messages': empty array. Expected an array with minimum length 1."
    owed: list[str] = []
    for i, message in enumerate(body["messages"]):
        if message["role"] == "tool":
            if message["tool_call_id"] in owed:
                owed.remove(message["tool_call_id"])
            else:
                yield (
                    "Invalid parameter: messages with role 'tool' must be a response to a preceeding "
                    "message with 'tool_calls'."
                )
            continue
        if owed:
            break
        if message.get("tool_calls") == []:
            yield f"Invalid 'messages[{i}].tool_calls': empty array. Expected an array with minimum length 1."
        if message.get("content") in (None, []) and not message.get("tool_calls"):
            yield "Invalid value for 'content': expected a string, got null."
        owed = [call["id"] for call in message.get("tool_calls") or []]
    if owed:
        yield (
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
            f"'tool_call_id'. The following tool_call_ids did not have response messages: {', '.join(owed)}"
        )


def _thinking_faults(body: Json, betas: str) -> Iterator[str]:
    thinking = body.get("thinking") or {}
    if _binding(body) and (_BINDING_BETA not in betas or thinking["type"] not in ("adaptive", "enabled")):
        yield f"thinking.{thinking['type']}.block_binding: Extra inputs are not permitted"
    if thinking.get("type") == "enabled":
        if thinking["budget_tokens"] < _MIN_THINKING_TOKENS:
            yield "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"
        if thinking["budget_tokens"] >= body["max_tokens"]:
            yield "`max_tokens` must be greater than `thinking.budget_tokens`."


def _content_faults(messages: list[Json]) -> Iterator[str]:
    for i, message in enumerate(messages):
        # A system message may do no more than set the effort.
        if not message["content"] and message["role"] != "system":
            yield (
                f"messages.{i}: all messages must have non-empty content except for the optional final "
                "assistant message"
            )
        for block in _blocks(message["content"]):
            if block["type"] == "text" and not block["text"]:
                yield "messages: text content blocks must be non-empty"
            elif block["type"] == "text" and block["text"].isspace():
                yield "messages: text content blocks must contain non-whitespace text"
            elif block["type"] == "tool_result" and block.get("is_error") and not block.get("content"):
                yield f"messages.{i}: tool_result: content cannot be empty if `is_error` is true"
    if [message["role"] for message in messages if message["role"] != "system"][-1:] == ["assistant"]:
        yield (
            "This model does not support assistant message prefill. "
            "The conversation must end with a user message."
        )


def _pairing_faults(messages: list[Json]) -> Iterator[str]:
    """Messages in a row from one role count as one, and its results must come before all else in it."""
    owed: list[str] = []
    used: set[str] = set()
    asked_at = 0
    blocks = ((i, m["role"], block) for i, m in enumerate(messages) for block in _blocks(m["content"]))
    for i, role, block in blocks:
        if block["type"] == "tool_result":
            if block["tool_use_id"] in owed:
                owed.remove(block["tool_use_id"])
            else:
                yield (
                    f"messages.{i}: unexpected `tool_use_id` found in `tool_result` blocks: "
                    f"{block['tool_use_id']}. Each `tool_result` block must have a corresponding `tool_use` "
                    "block in the previous message."
                )
        elif owed and any(message["role"] != "assistant" for message in messages[asked_at : i + 1]):
            break
        elif role == "assistant" and block["type"] == "tool_use":
            if block["id"] in used:
                yield f"messages.{i}: `tool_use` ids must be unique"
            if not _NAME.fullmatch(block["id"]):
                yield f"messages.{i}: tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
            used.add(block["id"])
            owed.append(block["id"])
            asked_at = i
    if owed:
        yield (
            f"messages.{asked_at}: `tool_use` ids were found without `tool_result` blocks immediately after: "
            f"{', '.join(owed)}. Each `tool_use` block must have a corresponding `tool_result` block in the "
            "next message."
        )


def _binding(body: Json) -> Json:
    return (body.get("thinking") or {}).get("block_binding") or {}


def _blocks(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else content or []


def _digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
