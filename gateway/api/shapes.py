"""The JSON of chats and turns. OpenAPI is made from these."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from gateway.agents.agent import ToolUsed
from gateway.api.patchbay import ChatSettings, TurnId
from gateway.chats.chat import Chat
from gateway.chats.store import ChatRow
from gateway.chats.turn import Approval, State, Turn
from gateway.workspace.notes import Abilities


class Problem(BaseModel):
    detail: str


class Ok(BaseModel):
    ok: bool = True


class ChatShape(BaseModel):
    id: str
    name: str
    project_dir: str = Field(description="The folder's full path.")
    pi_session_id: str
    created_at: float
    last_active: float
    can_commit: bool
    can_push: bool
    why_not_commit: str | None
    why_not_push: str | None
    agent: str
    resumed: bool = Field(description="Whether it is a fork of a terminal session.")
    origin_id: str | None = Field(description="That session's id in /api/sessions.")
    title: str = Field(description="That session's title, or else the project's name.")
    context_from: TurnId = Field(description="The last turn that the agent has forgotten.")
    activity: Literal["idle", "working", "approval"]
    waiting: int = Field(description="Turns that have not begun.")
    on_call: bool
    settings: ChatSettings

    @classmethod
    def of(cls, row: ChatRow, abilities: Abilities, chat: Chat | None) -> Self:
        """`chat` is None for one that has not been opened since the start."""
        queue = chat.queue if chat else ()
        return cls(
            id=row.id,
            name=row.name,
            project_dir=row.folder,
            pi_session_id=row.session_id,
            created_at=row.created_at,
            last_active=row.last_active,
            can_commit=not abilities.why_not_commit,
            can_push=not abilities.why_not_push,
            why_not_commit=abilities.why_not_commit,
            why_not_push=abilities.why_not_push,
            agent=row.agent,
            resumed=bool(row.origin),
            origin_id=row.origin.id if row.origin else None,
            title=row.origin.title if row.origin else row.name,
            context_from=row.context_from,
            activity="approval" if chat and chat.approvals.pending else "working" if queue else "idle",
            waiting=sum(turn.state is not State.RUNNING for turn in queue),
            on_call=bool(chat and chat.calls),
            settings=ChatSettings.of(row.settings),
        )


class ChatDetail(ChatShape):
    terminal_command: str = Field(description="Carries the chat's session on in a terminal.")
    behind: bool = Field(description="The session that it is a fork of has moved on.")


class TurnShape(BaseModel):
    id: TurnId
    transcript: str
    reply: str
    created_at: float
    failed: bool
    state: State
    draft: bool
    heard: str | None
    detail: str
    stages_ms: dict[str, int]
    turn_id: str | None = Field(description="As it was sent to /api/talk.")
    audio_degraded: bool
    tools: list[ToolUsed]
    approvals: list[Approval]

    @classmethod
    def of(cls, turn: Turn) -> Self:
        return cls(**vars(turn), failed=turn.state is State.FAILED, turn_id=turn.client_id or None)
