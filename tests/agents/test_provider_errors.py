"""Each of a provider's failures gets the sentence that fits it."""

import json
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from gateway.agents.failures import provider_failure
from gateway.language.errors import SpokenError
from tests.agents.asking import ask
from tests.harness.scripted_model import Answer

GROQ = (
    "Rate limit reached for model `llama` on tokens per minute (TPM): Limit 6000, Used 5030, Requested 1200. "
    "Please try again in 2.3s. Need more tokens? Upgrade at https://console.groq.com/settings/billing"
)
QUOTA = "You exceeded your current quota, please check your plan and billing details."
# It is told to try only once, since Claude Code waits between tries.
ONCE = {"x-should-retry": "false"}


def gemini(quota):
    """Google's SDK wraps the body in a second one."""
    details = [{"violations": [{"quotaId": f"GenerateRequests{quota}PerProjectPerModel-FreeTier"}]}]
    body = {"error": {"code": 429, "message": f"{QUOTA} Please retry in 34.5s.", "details": details}}
    return json.dumps({"error": {"message": json.dumps(body), "code": 429, "status": "Too Many Requests"}})


def serve_pi(model, api):
    home = Path(os.environ["PI_CODING_AGENT_DIR"])
    settings = (home / "settings.json").read_text()
    model.configure_pi(home, api)
    (home / "settings.json").write_text(settings)


async def hear(agent, model, failures):
    for turn, (answer, words) in enumerate(failures, 1):
        model.answers(answer)
        with pytest.raises(SpokenError, match=words):
            await ask(agent, turn, "Hello")
    model.answers("Back.")
    assert await ask(agent, len(failures) + 1, "Hello?") == "Back."


async def test_anthropics_errors(agent, kind, model):
    if kind == "pi":
        serve_pi(model, "anthropic-messages")
    back = datetime.now(UTC) + timedelta(days=3, hours=4, minutes=30)
    spent = (
        f"You have reached your specified API usage limits. You will regain access on {back:%F at %R} UTC."
    )
    failures = [
        (Answer("OAuth token has expired. Please obtain a new token.", status=401), "sign-in .* has expired"),
        (Answer("Your account may not use this resource.", status=403), "does not allow that"),
        (Answer("Your credit balance is too low to access the Anthropic API.", status=400), "out of credit"),
        (Answer("You're out of extra usage. Add more and keep going.", status=400), "out of credit"),
        (Answer(spent, status=400), "usage limit, which resets in about 3 days and 4 hours"),
        (Answer("Output blocked by content filtering policy", status=400), "safety filter"),
        (Answer("messages.503.content.401: Field required", status=400), "could not answer that"),
        (Answer("Overloaded", status=529, headers=ONCE), "having trouble"),
        (Answer("It is", stream_error=500, headers=ONCE), "having trouble"),
        (Answer("It is", drop=True), "broke off"),
    ]
    await hear(agent, model, failures)


@pytest.mark.parametrize("kind", ["pi"])
async def test_errors_in_openais_shape(agent, model):
    def coded(code, message):
        return Answer(status=429, body={"error": {"message": message, "type": code, "code": code}})

    failures = [
        (coded("insufficient_quota", QUOTA), "out of credit"),
        (coded("subscription_sharing_usage_limit_exceeded", "Not now."), "its usage limit"),
        (Answer(GROQ, status=429), "too many requests, so try again shortly"),
        (Answer("Rate limit reached. Please try again in 6m0s.", status=429), "again in about 6 minutes"),
        (Answer("Line 503 of the schema is not valid.", status=400), "could not answer that"),
        (Answer("It is", stream_error=500), "having trouble"),
        (Answer("It is", drop=True), "broke off"),
    ]
    await hear(agent, model, failures)


async def test_a_request_that_no_compaction_can_make_fit(agent, model):
    model.context_tokens = 100
    with pytest.raises(SpokenError, match="too long for the model"):
        await ask(agent, 1, "Hello")
    assert model.refused


@pytest.mark.parametrize("kind", ["claude"])
async def test_a_subscriptions_limit_says_when_it_resets_each_time(agent, model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "none")
    limit = {"status": "rejected", "representative-claim": "five_hour", "reset": int(time.time()) + 9000}
    headers = {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in limit.items()}
    answer = Answer(
        "This request would exceed your account's rate limit.", status=429, headers=headers | ONCE
    )
    await hear(agent, model, [(answer, r"usage limit, which resets in about 2 hours and [23]\d minutes")] * 2)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (
            "You have hit your ChatGPT usage limit (plus plan). Try again in ~143 min.",
            "2 hours and 23 minutes",
        ),
        (
            "You have hit your ChatGPT usage limit (plus plan). Try again in ~512 min.",
            "8 hours and 32 minutes",
        ),
        ("429 Monthly Google AI Ultra allowance reached (resets in 1d 0h).", "resets in about 1 day."),
        ("Server requested 7200s retry delay (max: 60s). 429 Slow down", "try again in about 2 hours."),
        ('OAuth refresh failed for anthropic: 400 {"error": "invalid_grant"}', "has expired"),
        ("OAuth refresh failed for openai-codex: fetch failed", "could not reach"),
        (
            "429 API Error: Server is temporarily limiting requests (not your usage limit)",
            "too many requests",
        ),
        (gemini("PerMinute"), "too many requests, so try again shortly"),
        (gemini("PerDay"), "has reached its usage limit."),
        ("Throttling error: Too many tokens, please wait before trying again.", "too many requests"),
        ("Validation error: Input is too long for requested model.", "too long for the model"),
        ("The security token included in the request is expired", "has expired"),
        ("OpenAI API error (503): upstream connect error", "having trouble"),
        ("413 Request too large for model `llama` on tokens per minute (TPM)", "too long for the model"),
        ("No API key found for openai.", "did not accept the sign-in"),
        ("ENOSPC: no space left on device, write", "The disk is full"),
        ("Connection error.", "could not reach"),
        ("The tool `billing` returned 503 rows, and 429 of them had no credit.", "could not answer that"),
    ],
)
def test_errors_of_providers_that_need_an_account_to_reach(error, words):
    assert words in provider_failure(error).sentence
