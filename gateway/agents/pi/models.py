"""Chooses pi's model and thinking level for a request. Neither choice is saved in the user's settings."""

import os
from dataclasses import dataclass

from gateway.agents.agent import THINKING_LEVELS, Request
from gateway.agents.claude import install as claude
from gateway.agents.pi.rpc import PiRpc, Record
from gateway.agents.pi.session import History, pi_home
from gateway.agents.pi.setup import PiSetup
from gateway.agents.session_files import settings_in
from gateway.language.en import agents as sentences
from gateway.language.errors import SpokenError

# pi's provider for each of Claude Code's routes that it has one for.
_PROVIDER_OF_ROUTE = {claude.CUSTOM: "anthropic", "bedrock": "amazon-bedrock"}


@dataclass(frozen=True)
class PiModels:
    # As PROVIDER/ID.
    names: list[str]
    # The only provider that may get this chat's text, unless a request names a model.
    provider: str
    # None if that provider is not set up. pi would then take any other that it finds a key for.
    default: str | None
    default_thinking: str
    # Nothing ties the chat to pi and it has no model, so another agent may take it.
    unconfigured: bool = False

    @classmethod
    async def of(cls, rpc: PiRpc, setup: PiSetup, history: History) -> "PiModels":
        """Call it before a session is opened, since that brings back the model it last used."""
        names = [_name(model) for model in (await rpc.command("get_available_models"))["models"]]
        state = await rpc.command("get_state")
        pick = _name(state["model"]) if names else ""
        chosen = _chosen_provider(pick, setup)
        provider = _provider(history.inherited or "") or chosen or _likely_provider(pick, history)
        earlier = [name for name in (history.inherited, *reversed(history.used)) if name in names]
        candidates = filter(None, (pick, *earlier, *names))
        usable = [name for name in candidates if _provider(name).casefold() == provider.casefold()]
        unconfigured = not (usable or history.inherited or history.used or (chosen and names))
        return cls(names, provider, next(iter(usable), None), setup.thinking, unconfigured)

    def choose(self, request: Request) -> tuple[str, str]:
        """A model and a thinking level. Raises SpokenError."""
        if not request.model:
            if not self.default:
                remedy = "Run `orderwire pi` and enter /login, or set that provider's key."
                raise SpokenError(sentences.not_set_up(sentences.PROVIDER.format(name=self.provider)), remedy)
            return self.default, request.thinking or self.default_thinking
        if name := self._known(request.model):
            return name, request.thinking or self.default_thinking
        model, _, level = request.model.rpartition(":")
        if level in THINKING_LEVELS and (name := self._known(model)):
            return name, request.thinking or level
        advice = f"pi has no model {request.model}. `orderwire pi --list-models` lists them."
        raise SpokenError(sentences.UNKNOWN_MODEL, advice)

    def _known(self, asked: str) -> str | None:
        """A bare id is sought with the chat's own provider first."""
        full = {name.casefold(): name for name in [*self.names, self.default] if name}
        providers = [self.provider, *map(_provider, self.names)]
        spellings = [asked, *(f"{provider}/{asked}" for provider in providers)]
        return next(filter(None, (full.get(spelling.casefold()) for spelling in spellings)), None)


def _chosen_provider(pick: str, setup: PiSetup) -> str:
    """The provider in our settings or pi's, if any. `pick` is the model that pi has started with."""
    if setup.model:
        return _provider(pick)
    return str(setup.provider or settings_in(pi_home() / "settings.json").get("defaultProvider") or "")


def _likely_provider(pick: str, history: History) -> str:
    """With none chosen, `pick` is only pi's guess from the keys that it found."""
    used = [_provider(name) for name in history.used]
    provider = used[-1] if used and _provider(pick) not in used else _provider(pick)
    route = claude.cloud(os.environ) or claude.route(os.environ)
    if route == claude.PUBLIC or _is_set_up_in_pi(provider) or (used and provider != "anthropic"):
        return provider
    # The user has said where Claude is to be reached, which outweighs a key that happens to be set.
    return _PROVIDER_OF_ROUTE.get(route, route)


def _is_set_up_in_pi(provider: str) -> bool:
    own = settings_in(pi_home() / "models.json").get("providers") or {}
    return provider in own or provider in settings_in(pi_home() / "auth.json")


async def switch(rpc: PiRpc, name: str, thinking: str) -> bool:
    """Returns whether the model will now reason: pi clamps the level to what the model supports."""
    state = await rpc.command("get_state")
    if (_name(state["model"]), state["thinkingLevel"]) != (name, thinking):
        if _name(state["model"]) != name:
            provider, _, model = name.partition("/")
            await rpc.command("set_model", provider=provider, modelId=model)
        await rpc.command("set_thinking_level", level=thinking)
        state = await rpc.command("get_state")
    return bool(state["thinkingLevel"] != "off")


def _provider(name: str) -> str:
    return name.partition("/")[0]


def _name(model: Record) -> str:
    return f"{model['provider']}/{model['id']}"
