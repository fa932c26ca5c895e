"""Runs the notes' git work beside the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from gateway.language.errors import SpokenError
from gateway.workspace.git import Deadline, GitError

T = TypeVar("T")


async def off_the_loop(verb: str, limit_s: float, work: Callable[[Deadline], T]) -> T:
    """Cancelling it ends git too. A failure becomes a sentence."""
    deadline = Deadline.after(limit_s)
    # A thread of its own: a few pushes to a dead remote would fill the pool that all else shares.
    thread = ThreadPoolExecutor(1)
    try:
        return await asyncio.wrap_future(thread.submit(work, deadline))
    except GitError as error:
        raise SpokenError(f"I couldn't {verb} the notes, because {error.cause}.", error.detail) from error
    except OSError as error:
        raise SpokenError(f"I couldn't {verb} the notes: {error.strerror}.", str(error)) from error
    finally:
        deadline.at = 0
        thread.shutdown(wait=False)
