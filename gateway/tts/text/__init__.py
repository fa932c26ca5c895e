"""Text rewritten for the ear: an agent's streamed Markdown in, phrases for the voice out.

Text moves a character at a time through `hidden`, `blocks`, `inline`, `prose` and `phrases`. No stage
knows where a delta ended, and none takes back a word, so the phrases do not depend on how the text arrived.
"""

from gateway.tts.text.names import say_name
from gateway.tts.text.phrases import Phrase
from gateway.tts.text.stream import TextNormalizer, normalize

NOTHING_TO_READ = "The answer had nothing in it to read out."

__all__ = ["NOTHING_TO_READ", "Phrase", "TextNormalizer", "normalize", "say_name"]
