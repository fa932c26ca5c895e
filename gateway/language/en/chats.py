"""What a chat says of its turns, its approvals and its storage."""

INTERNAL_FAULT = "Something went wrong on my side."
DISK_FULL = "The disk is full, so I could not save that."
DATABASE_LOCKED = "Another program has locked my database, so I could not save that."
DATABASE_FAILED = "I could not use my database."
DELETED = "That chat was deleted."
SESSION_FOLDER_GONE = "That session's folder is gone."
QUEUE_FULL = "Too many requests are waiting, so I did not take that one."
SHUT_DOWN = "I was shut down before I could finish."
END_NOT_SAVED = "That request had ended, but I could not save how."
STEERED = "Passed on to the running task."
NOTHING_TO_READ = "The answer had nothing in it to read out."
STOPPED = "That was stopped."
NO_SPEECH = "I heard no speech in that recording."
NOT_TRANSCRIBED = "I could not transcribe that, so please say it again."
LINE_TEST_REPLY = "I heard: {words}"
CALL_BACK_FAILED = "I could not call you back. {cause}"

NOTE_SAVED_AS = "Saved the note as `{path}`."
NOTE_NOT_SAVED = "The note was not saved, because {cause}."

NO_LONGER_WAITS = "That change no longer waits for a decision."
ONLY_ON_THE_PAGE = "That one can only be allowed on the page."
NO_ORDINARY_EDIT = "That is no ordinary edit, so it needs a decision of its own."
NO_SOURCE_FILE = "That is no source file, so it needs a decision of its own."
NOT_RESTORABLE = "Git could not restore that file, so it needs a decision of its own."


def change_not_made(file_name: str, cause: str) -> str:
    # A backtick in the name would end the code span.
    what = "That change" if "`" in file_name else f"The change to `{file_name}`"
    return f"{what} was not made, because {cause}."
