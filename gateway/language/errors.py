"""An error that the caller is told of."""

import errno
import logging

from gateway.language.en import chats as sentences


class SpokenError(Exception):
    """Fails a turn. The caller hears `sentence`; `detail` goes into the turn's record."""

    def __init__(self, sentence: str, detail: str = "") -> None:
        super().__init__(sentence)
        self.sentence = sentence
        self.detail = detail

    @staticmethod
    def of(error: Exception) -> "SpokenError":
        """Any fault, as something to tell the caller."""
        if isinstance(error, SpokenError):
            return error
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return SpokenError(sentences.DISK_FULL, str(error))
        logging.getLogger(__name__).error("A turn hit a fault", exc_info=error)
        return SpokenError(sentences.INTERNAL_FAULT, repr(error))
