"""What is said for Markdown, names and numbers."""

import pytest
from piper.phonemize_espeak import EspeakPhonemizer

from gateway.tts.text import normalize, say_name


def said(text: str) -> str:
    return " | ".join(phrase.text for phrase in normalize(text))


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("<think>Let me see. Hm.</think>It works.", "It works."),
        ("Yes. <THINKING>a < b\n```\n</THINKING> No.", "Yes. | No."),
        ("Yes. <think>never closed", "Yes."),
        ("</think>Fine <!-- or not --> now.", "Fine now."),
        ("The `<think>` tag is gone. Good.", "The think tag is gone. | Good."),
        ("```xml\n<think>\n```\nGood.", "There is some code on the page. | Good."),
        ("**Bold**, _slanted_ and ~~struck~~ **words.** More", "Bold, slanted and struck words. | More."),
        ("## Summary\nall is well", "Summary. | all is well."),
        ("Title\n=====\n\n> quoted\n> words\n\n***\nEnd", "Title. | quoted words. | End."),
        ("Two:\n- apples\n  * red\n\n    and ripe\n- pears", "Two: | apples. | red. | and ripe. | pears."),
        ("1. Pull\n2) Push", "1: Pull. | 2: Push."),
        ("42.", "42."),
        ("- [x] tests\n- [ ] docs", "Done: tests. | To do: docs."),
        ("It was\nwrapped here.\r\nOne\r\nTwo", "It was wrapped here. | One. | Two."),
        ('Read [the guide](https://a.dev/x_(y) "Guide") first.', "Read the guide first."),
        ("See https://www.github.com/a/b?c=1.", "See a link to github dot com."),
        ("Open <http://localhost:8080/x>.", "Open localhost port 8080."),
        ("![a red chart](c.png)", "an image of a red chart."),
        ('Press <kbd class="a b">Tab</kbd><br>now &amp; wait', "Press Tab now and wait."),
        ("✅ Passed 🎉👩‍💻! ⚠️", "Passed!"),
        ("🎉\n\n---\n\n... !", ""),
        (
            "Try:\n```python\nx = 1\n\n~~~\n```\nDone.",
            "Try: | There is some Python code on the page. | Done.",
        ),
        ("- Run\n  ```sh\n  ls\n  ```\n- Wait", "Run. | There is a shell command on the page. | Wait."),
        ("So:\n\n    x = 1\n\n    y = 2\nDone.", "So: | There is some code on the page. | Done."),
        ("```x = 1``` is wrong", "x equals 1 is wrong."),
        ("## Now\n|Job|Time|OK|\n|-|-|-|\n|lint|2s|✅|\nBye", "Now. | lint: Time 2 seconds, OK yes. | Bye."),
        ("| Key | Use |\n|:-|-:|\n| `port` | **where** |\n| host | - |", "port: where. | host."),
        ("|a|b|\n|-|-|\n" + "|1|2|\n" * 6 + "Bye", "There is a table on the page. | Bye."),
        ("|a|b|c|d|e|\n|-|-|-|-|-|\n|1|2|3|4|5|", "There is a table on the page."),
        ("Ça marche, très bien. Привет, мир!", "Ça marche, très bien. | Привет, мир!"),
        ("你好。他说：「好。」再见！", "你好。 | 他说：「好。」 | 再见！"),
        ("नमस्ते दुनिया। ठीक है।", "नमस्ते दुनिया। | ठीक है।"),
    ],
)
def test_markdown(written: str, spoken: str) -> None:
    assert said(written) == spoken


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("`__init__.py`", "init dot py"),
        ("`List<String>`", "List of String"),
        ("List<String>", "List of String"),
        ("`a * b`", "A- times b"),
        ("2*3*4", "2 times 3 times 4"),
        ("`SELECT * FROM t`", "SELECT star FROM t"),
        ("`*.py`", "star dot py"),
        ("`;`", "semicolon"),
        ("`x != y && !done`", "x is not equal to y and not done"),
        ("old -> new", "old to new"),
        ("`git push --force`", "git push dash dash force"),
        ("`load_user()`", "load user"),
        ("`User`'s", "User's"),
        ("parseJSONBody", "parse jason Body"),
        ("~/.gitignore", "home slash dot git ignore"),
        ("app.ts:42", "app dot ts line 42"),
        ("app.ts:4-9", "app dot ts lines 4 to 9"),
        ("#123", "number 123"),
        ("C++ or C#", "C plus plus or C sharp"),
        ("commit `9fceb02d0ae598e95dc970b74767f19372d61af8`", "commit 9 F C E"),
        ("550e8400-e29b-41d4-a716-446655440000", "5 5 0 E"),
        ("defaced 1234567 ed25519", "defaced 1234567 ed25519"),
        ("v2.0.1", "version 2 point 0 point 1"),
        ("version v2.10", "version 2 point 10"),
        ("0.25 or 3.5", "0.25 or 3.5"),
        ("200ms or 1 MB", "200 milliseconds or 1 megabyte"),
        ("a 30s wait", "a 30 second wait"),
        ("~5MB/s", "about 5 megabytes per second"),
        ("10-20%", "10 to 20%"),
        ("41/42", "41 out of 42"),
        ("340ms→2m30s", "340 milliseconds to 2 minutes 30 seconds"),
        ("`Option<&str>`", "Option str"),
        ("option A", "option A-"),
        ("+42/-7", "plus 42 minus 7"),
        ("2025-01-07", "January 7 2025"),
        ("$1 or $5.50 or $0.05", "1 dollar or 5 dollars 50 or 5 cents"),
        ("$2 million or €3k", "2 million dollars or 3 thousand euros"),
        ("e.g. Redis vs. Dr. No", "for example Redis versus Doctor No"),
    ],
)
def test_names_and_numbers(written: str, spoken: str) -> None:
    assert said(f"Take {written} now.") == f"Take {spoken} now."


def test_dots_inside_names_end_no_sentence() -> None:
    assert said("It is in main.py on 3.11. See src/api/v2_users.ts.") == (
        "It is in main dot py on 3 point 11. | See source slash api slash v2 users dot ts."
    )


@pytest.mark.parametrize(
    ("name", "spoken"),
    [("billing-service", "billing service"), ("my_cli.v2", "my C-L-I dot v2"), (".dotfiles", "dot dotfiles")],
)
def test_say_name(name: str, spoken: str) -> None:
    assert say_name(name) == spoken


@pytest.mark.parametrize(
    ("written", "sounds"),
    [
        ("the CI job", "sˈiːʲaɪ"),
        ("two PRs left", "pˈiːʲˈɑːɹz"),
        ("in 3.11 only", "θɹˈiː pˈɔɪnt ɪlˈɛvən"),
        ("commit a1b2c3d fixed it", "ˈeɪ wˈʌn bˈiː tˈuː fˈɪkst"),
        ("call `getUserById`", "ɡɛt jˈuːzɚ baɪʲ aɪdˈiː"),
    ],
)
def test_espeak_reads_it_as_meant(written: str, sounds: str) -> None:
    (sentence,) = EspeakPhonemizer().phonemize("en-us", said(written))
    assert sounds in " ".join("".join(sentence).split())
