import pytest

from gateway.base import settings
from gateway.base.errors import StartError
from gateway.base.settings import load_settings


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "config_file", lambda: tmp_path / "config.toml")
    return tmp_path / "config.toml"


def test_the_environment_wins_over_the_file_unless_it_is_empty(file, monkeypatch):
    file.write_text('VOICE_PORT = 1\nWHISPER_MODEL = "tiny"\nPI_MODEL = ""')
    monkeypatch.setenv("VOICE_PORT", "2")
    monkeypatch.setenv("WHISPER_MODEL", "")
    loaded = load_settings()
    assert (loaded.voice_port, loaded.whisper_model, loaded.pi_model) == (2, "tiny", None)
    assert loaded.voice_host == "127.0.0.1"


def test_a_file_as_people_save_it(file, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    file.write_text('\ufeffvoice_port = " 8080 "\r\nDEVELOPER_DIR = ["~"]\r\nVOICE_AUTH_TOKEN = 12345678\r\n')
    loaded = load_settings()
    assert (loaded.voice_port, loaded.developer_dir) == (8080, [tmp_path])
    assert loaded.voice_auth_token == "12345678"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('VOICE_PORT = "http"', "VOICE_PORT: http is not valid"),
        ('WHISPER_DEVICE = "gpu"', "WHISPER_DEVICE: gpu is not valid"),
        ('DEVELOPER_DIR = "/no/such"', "DEVELOPER_DIR: /no/such is not valid"),
        (
            'VOICE_AUTH_TOKEN = "my secret"',
            "^VOICE_AUTH_TOKEN: use 8 or more ASCII letters, digits and punctuation marks.$",
        ),
        ('VOICE_AUTH_TOKEN = "1234567"', "^VOICE_AUTH_TOKEN: use 8 or more"),
        ('VOICE_SIP_PASSWORD = "1234567"', "^VOICE_SIP_PASSWORD: Give eight characters or more.$"),
        ("VOICE_PROT = 1", "VOICE_PROT is not a setting. Did you mean VOICE_PORT"),
        ("VOICE_HOST = localhost", "line 1"),
    ],
)
def test_a_wrong_value_is_named_in_one_line(file, text, message):
    file.write_text(text)
    with pytest.raises(StartError, match=message) as raised:
        load_settings()
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("name", ["en_US-libritts_r-medium", "pt_PT-tugão-medium", "de_DE-eva_k-x_low"])
def test_pipers_voice_names_are_accepted(file, name):
    file.write_text(f'VOICE_PIPER_VOICE = "{name}"', "utf-8")
    assert load_settings().voice_piper_voice == name
