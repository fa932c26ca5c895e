"""Claude Code, an optional agent, run through its SDK."""
