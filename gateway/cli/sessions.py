"""`orderwire sessions`: lists the terminals' sessions, and opens one as a call page."""

import sys
import time
import webbrowser

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from gateway.agents.sessions import Session, Sessions
from gateway.base.errors import StartError

_LISTED = 30
# A shorter word, such as "add", is more likely meant as a search.
_MIN_ID_CHARS = 8
# pi's ids begin with the time, so fewer would often be shared.
_SHOWN_ID_CHARS = 13
_AGES = (("d", 86_400), ("h", 3600), ("min", 60))


def sessions(words: list[str]) -> None:
    """`words` are a session's id, or a search. Raises StartError."""
    known, query = Sessions(), " ".join(words).strip()
    chosen = _by_id(known, query)
    while not chosen:
        found = known.recent(query, _LISTED)
        _show(found, query)
        if not (sys.stdin.isatty() and sys.stdout.isatty() and (found or query)):
            return
        try:
            query = input("A number to open, words to search for, or Enter to leave: ").strip()
        except (EOFError, KeyboardInterrupt):
            query = ""
        if not query:
            return
        numbered = {str(number): session for number, session in enumerate(found, 1)}
        chosen = numbered.get(query) or _by_id(known, query)
    _open(chosen)


def _by_id(known: Sessions, query: str) -> Session | None:
    return known.find(query) if len(query) >= _MIN_ID_CHARS else None


def _show(found: list[Session], query: str) -> None:
    if not found:
        print("No session matches." if query else "There are no pi or Claude Code sessions.", file=sys.stderr)
    elif not sys.stdout.isatty():
        for session in found:
            print(session.id, *_columns(session), sep="\t")
    else:
        table = Table("", "Id", "Agent", Column("Project", max_width=20), "Age", Column("Title", ratio=1))
        table.box, table.expand, table.pad_edge = None, True, False
        for number, session in enumerate(found, 1):
            cells = (session.id[:_SHOWN_ID_CHARS], *_columns(session))
            # As Text, brackets in a title are not markup.
            table.add_row(str(number), *(Text(cell, no_wrap=True, overflow="ellipsis") for cell in cells))
        Console().print(table)


def _columns(session: Session) -> tuple[str, ...]:
    return session.agent, session.folder.name, _age(session), session.title


def _age(session: Session) -> str:
    if session.running:
        return "running"
    seconds = time.time() - session.modified_at
    return next((f"{seconds // size:.0f} {unit}" for unit, size in _AGES if seconds >= size), "now")


def _open(session: Session) -> None:
    # These take longer to import than the list takes to read.
    from gateway.base.settings import load_settings
    from gateway.cli.client import Client

    if not session.folder.is_dir():
        raise StartError(f"That session's folder, {session.folder}, is gone.")
    client = Client(load_settings())
    client.ensure_running()
    fragment = f"chat={client.request('POST', f'/api/sessions/{session.id}/resume')['id']}"
    print(f"Open {client.link(fragment)}", flush=True)
    if sys.stdout.isatty():
        # A browser's arguments are there for any user to read, so it gets a single-use code, not the token.
        webbrowser.open(f"{client.url}/#{fragment}&pair={client.request('POST', '/api/pairings')['code']}")
