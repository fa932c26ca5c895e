"""The other tests can only show that a request is valid if the scripted model refuses those that are not."""

import pytest

from tests.harness.api_rules import Signer, anthropic_faults, openai_faults

USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "tree", "input": {}}]}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "src"}]}
CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "a"}]}
OUTPUT = {"role": "tool", "tool_call_id": "a", "content": "src"}
HELLO = {"role": "user", "content": "Hello"}


def refusal(body, betas=""):
    return next(anthropic_faults(body, betas), "")


def conversation():
    """Three replies, each with its reasoning."""
    body = {"system": "Be brief.", "messages": [dict(HELLO)]}
    for text in ("One", "Two", "Three"):
        thinking = {"type": "thinking", "thinking": f"{text}?", "signature": Signer(body).sign(f"{text}?")}
        reply = {"role": "assistant", "content": [thinking, {"type": "text", "text": text}]}
        body["messages"] += [reply, dict(HELLO)]
    return body


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ([HELLO, USE, HELLO], "without `tool_result`"),
        ([HELLO, USE, HELLO, RESULT], "without `tool_result`"),
        ([HELLO, RESULT], "unexpected `tool_use_id`"),
        ([HELLO, USE, RESULT, USE, RESULT], "must be unique"),
        ([HELLO, {"role": "assistant", "content": []}, HELLO], "non-empty content"),
        ([{"role": "user", "content": [{"type": "text", "text": ""}]}], "must be non-empty"),
        ([{"role": "user", "content": " "}], "non-whitespace"),
        ([{"role": "user", "content": "Half \ud83d"}], "no low surrogate"),
        ([HELLO, {"role": "assistant", "content": "Hi"}], "must end with a user message"),
    ],
)
def test_malformed_messages_are_refused(messages, words):
    assert words in refusal({"messages": messages})


def test_tool_calls_must_pair_with_their_results():
    assert refusal({"messages": [HELLO, USE, RESULT, HELLO]}) == ""
    assert list(openai_faults({"messages": [HELLO, CALL, OUTPUT]})) == []
    assert "did not have response" in next(openai_faults({"messages": [HELLO, CALL, HELLO, OUTPUT]}))
    assert "must be a response" in next(openai_faults({"messages": [HELLO, OUTPUT]}))


def test_thinking_is_bound_to_all_that_precedes_it_unless_the_request_opts_out():
    body = conversation()
    assert refusal(body) == ""
    assert refusal(body | {"system": "Be long."}).startswith("messages.1.content.0: Invalid `signature`")
    body["messages"][1]["content"][1]["text"] = "On"
    assert refusal(body).startswith("messages.3.content.0: Invalid `signature`")
    body["thinking"] = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    assert "Extra inputs" in refusal(body)
    assert refusal(body, "thinking-binding-controls-2026-08-01") == ""


@pytest.mark.parametrize(("left_out", "refused"), [(1, False), (3, True), (5, False)])
def test_thinking_may_be_left_out_at_either_end_but_not_in_between(left_out, refused):
    body = conversation()
    del body["messages"][left_out]["content"][0]
    assert bool(refusal(body)) == refused
