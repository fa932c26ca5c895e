"""Chooses pi's model and thinking level for a request. Neither choice is saved in the user's settings."""

from dataclasses import dataclass

from gateway.agents.agent import THINKING_LEVELS, Request
from gateway.agents.failures import unknown_model
from gateway.agents.pi_rpc import PiRpc, Record


@dataclass(frozen=True)
class PiModels:
    # As PROVIDER/ID.
    names: list[str]
    default: str
    default_thinking: str

    @classmethod
    async def of(cls, rpc: PiRpc) -> "PiModels":
        """Ask before a session is opened, since that brings back the model it last used."""
        names = [_name(model) for model in (await rpc.command("get_available_models"))["models"]]
        state = await rpc.command("get_state")
        return cls(names, _name(state["model"]) if names else "", state["thinkingLevel"])

    def choose(self, request: Request) -> tuple[str, str]:
        """A model and a thinking level. Raises SpokenError."""
        if not request.model:
            return self.default, request.thinking or self.default_thinking
        if name := self._known(request.model):
            return name, request.thinking or self.default_thinking
        model, _, level = request.model.rpartition(":")
        if level in THINKING_LEVELS and (name := self._known(model)):
            return name, request.thinking or level
        raise unknown_model(f"pi has no model {request.model}. `orderwire pi --list-models` lists them.")

    def _known(self, asked: str) -> str | None:
        """A bare id is sought with the default model's provider first."""
        full = {name.casefold(): name for name in [*self.names, self.default]}
        providers = (name.partition("/")[0] for name in [self.default, *self.names])
        spellings = [asked, *(f"{provider}/{asked}" for provider in providers)]
        return next(filter(None, (full.get(spelling.casefold()) for spelling in spellings)), None)


async def switch(rpc: PiRpc, name: str, thinking: str) -> bool:
    """Whether the model will now reason: pi keeps the level to what it can do."""
    state = await rpc.command("get_state")
    if (_name(state["model"]), state["thinkingLevel"]) != (name, thinking):
        if _name(state["model"]) != name:
            provider, _, model = name.partition("/")
            await rpc.command("set_model", provider=provider, modelId=model)
        await rpc.command("set_thinking_level", level=thinking)
        state = await rpc.command("get_state")
    return bool(state["thinkingLevel"] != "off")


def _name(model: Record) -> str:
    return f"{model['provider']}/{model['id']}"
