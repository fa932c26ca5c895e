class StartError(Exception):
    """Stops a command. Its message is one line: what happened, and what to do next."""
