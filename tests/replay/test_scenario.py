import pytest

from gateway.base.errors import StartError
from gateway.replay.scenario import load_scenario


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "is empty"),
        ("[[caller]\n", "line 1"),
        ("caller = [{sey = 'Hi'}]", "caller[1]: sey is not a key here. Try say"),
        ("caller = ['Hi', {say = 'Hi', at_s = 1, pause_s = 1}]", "caller[2]: give only one of"),
        ("caller = [{gain = 2}]", "give either say or play"),
        ("caller = ['...']", "caller[1].say: it has no words"),
        ("caller = [{play = 'gone.wav'}]", "gone.wav does not exist"),
        ("caller = [{play = 'synthetic:sneeze'}]", "not one of synthetic:cough, synthetic:door"),
        ("caller = [{say = 'Hi', after = 'reply 0 ends'}]", "caller[1].after: write it like"),
        ("caller = [{say = 'Hi', voice = '../x'}]", "caller[1].voice"),
        ("line.codec = 'mp3'", "line.codec: mp3 is not one of opus"),
        ("line.echo = 0.5", "line.echo: Input should be a table"),
        ("line.loss = 5", "line.loss"),
        ("min_length_s = inf", "min_length_s"),
        ("settings.patience = 0", "settings.patience"),
        ("agent = {real = true, replies = ['Hi']}", "agent: give only one of"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_file_and_the_key(tmp_path, text, says):
    (file := tmp_path / "bad.toml").write_text(text)
    with pytest.raises(StartError) as raised:
        load_scenario(file)
    (line,) = str(raised.value).splitlines()
    assert line.startswith(str(file))
    assert says in line


def test_a_file_from_windows_is_read_and_its_paths_are_its_own(tmp_path):
    (tmp_path / "é.wav").touch()
    (tmp_path / "a.toml").write_bytes("\ufeff[[caller]]\r\nplay = 'é.wav'\r\n".encode())
    assert load_scenario(tmp_path / "a.toml").caller[0].play == tmp_path / "é.wav"
