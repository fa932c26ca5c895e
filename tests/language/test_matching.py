import subprocess
import sys

import pytest

from gateway.language.matching import mentions, search_score, search_words, sounds_like, spoken_parts


def test_names_are_ranked_by_sound():
    (best, alike), _, (_, unlike) = sounds_like("engine X", ["billing", "engines", "nginx"])
    assert best == "nginx" and alike > 0.95 and unlike < 0.6


def test_a_name_from_code_is_split_as_it_is_said():
    assert spoken_parts("getUserByID.py") == ["get", "user", "by", "id", "dot", "py"]
    assert search_words("Bob's getUserByID.py") == ["bob", "s", "get", "user", "by", "id", "py"]


@pytest.mark.parametrize(
    ("name", "text", "closest"),
    [
        ("Jarvis", "Hey Jervis, list the files.", ["Jervis"]),
        ("Orderwire", "Order wire, stop.", ["Order wire"]),
        ("Code Monkey", "Stop, codemonkey.", ["codemonkey"]),
        ("Jarvis", "Jervis, I mean Jarvis.", ["Jarvis"]),
        ("Jarvis", "Pass me the jar.", []),
    ],
)
def test_a_name_is_found_however_it_was_spelt(name, text, closest):
    assert [text[start:end] for start, end in mentions(name, text)][:1] == closest


@pytest.mark.parametrize(
    ("query", "title", "fits"),
    [
        ("retries", "Fix the retry logic", True),
        ("order wire", "orderwire", True),
        ("webhook", "Add a web hook", True),
        ("API", "Document the APIs", True),
        ("5xx errors", "Retry 5xx errors", True),
        ("5xx errors", "Retry 4xx errors", False),
        ("billing", "Building the docs", False),
        ("retry billing", "Fix the retry logic", False),
        ("", "Fix the retry logic", False),
    ],
)
def test_a_title_fits_a_query_that_has_most_of_its_words_in_it(query, title, fits):
    assert bool(search_score(search_words(query), title)) == fits


def test_matching_by_spelling_loads_no_model_and_no_numpy():
    program = (
        "import sys; from gateway.language.matching import mentions, search_score;"
        "assert mentions('Jarvis', 'Jervis') and search_score(['retries'], 'retry');"
        "assert not {'numpy', 'piper', 'onnxruntime'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
