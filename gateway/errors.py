class StartError(Exception):
    """Stops a command. Its message is one line: what happened, and what to do next."""


class SpokenError(Exception):
    """Fails a turn. The caller hears `sentence`; `detail` goes into the turn's record."""

    def __init__(self, sentence: str, detail: str = "") -> None:
        super().__init__(sentence)
        self.sentence = sentence
        self.detail = detail
