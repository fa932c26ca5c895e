import ast
from pathlib import Path

import gateway

PACKAGE = Path(gateway.__file__).parent
# By the position of the argument that is spoken.
SPEAKING = {"SpokenError": 0, "Notice": 0, "say": 0, "_say": 0, "ask": 0, "end": 0, "add_sentence": 1}


def written_in_place(source):
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
        if name in SPEAKING and len(call.args) > SPEAKING[name]:
            for part in ast.walk(call.args[SPEAKING[name]]):
                if isinstance(part, ast.Constant) and len(str(part.value).split()) > 2:
                    yield part.value


def test_no_sentence_of_the_gateways_own_is_written_outside_the_language():
    assert list(written_in_place('output.say(A if b else f"We are on {c}.")')) == ["We are on "]
    # The command line prints, and its doctor plays the caller.
    files = (
        file
        for file in PACKAGE.rglob("*.py")
        if file.relative_to(PACKAGE).parts[0] not in ("language", "cli")
    )
    found = [(file.name, text) for file in files for text in written_in_place(file.read_text())]
    # Nobody hears the phrase by which a Piper voice's loudness is measured.
    assert found == [("model.py", "I could not say that part.")]
