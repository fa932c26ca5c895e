"""What the masking rules hide, and what they leave whole. In a form, § stands for the secret."""

import base64
import json
import random
import string

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from gateway.agents.pi.install import mask_history, pi_command

MASK = "[masked secret]"
_random = random.Random(12)


def generated(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(_random.choices(alphabet, k=length))


def masked(texts: list[str]) -> list[str]:
    pi_command()
    records = mask_history("\n".join(map(json.dumps, texts)).encode())
    return [json.loads(record) for record in records.split(b"\n")]


def faults(cases: list[tuple[str, str]]) -> list[str]:
    """What came out, wherever it was not the form with just its secret masked."""
    once = masked([form.replace("§", secret) for form, secret in cases])
    assert masked(once) == once
    return [text for (form, _), text in zip(cases, once, strict=True) if text != form.replace("§", MASK)]


QUOTED = [
    'PASSWORD = "§"',
    "SECRET_KEY = '§'",
    '    self.db_password = b"§"',
    'password: str = "§"',
    'connect(user="app", password="§", port=5432)',
    'print("in"); settings["api_key"] = "§"',
    '{"host": "db", "clientSecret": "§"}',
    '"{\\"password\\": \\"§\\"}"',
    "const authToken = `§`;",
    "'password' => '§',",
    'apiKey := "§"',
    'static API_KEY: &str = "§";',
    'if (password === "§") {',
    'SECRET_KEY = (\n    "§"\n)',
    'secret = """§"""',
    'os.environ.get("DB_PASSWORD", "§")',
    'process.env.JWT_SECRET || "§"',
    "define('DB_PASSWORD', '§');",
    '#define WIFI_PASSWORD "§"',
    'client.setPassword("§");',
    'variable "db_password" {\n  type = string\n  default = "§"\n}',
    '<add key="ApiKey" value="§" />',
    '<connection user="app" password="§"/>',
    "<password>§</password>",
    '<string name="api_key">§</string>',
    '{"name": "DB_PASSWORD", "value": "§"}',
    "CREATE USER app WITH PASSWORD '§';",
    "CREATE USER app IDENTIFIED BY '§';",
    'export DB_PASS="§"',
    'deploy --password "§"',
    'SECRET_KEY_BASE: "§"',
    '    12→password = "§"',
    '    storePassword "§"',
    "create user app with password '§';",
    "create user app identified by '§';",
    'password: &pw "§"',
]
BARE = [
    "db:\n  password: §\n  port: 5432",
    "  password: §  # rotate",
    "      - POSTGRES_PASSWORD=§",
    '      - "POSTGRES_PASSWORD=§"',
    "      MYSQL_ROOT_PASSWORD: §\r\n",
    "- name: DB_PASSWORD\n  value: §",
    "password: |\n  §\nport: 1",
    "[db]\npassword = §\n",
    "spring.datasource.password=§",
    "# password: §",
    "ENV DB_PASSWORD §",
    "ENV A=1 API_KEY=§ B=2",
    "PGPASSWORD=§ psql",
    "PASSWORD=${DB_PASSWORD:-§}",
    "mysql --password=§ app",
    "requirepass §",
    "mysql -u root -p§ app",
    "Server=db;Password=§;Port=1",
    "https://example.com/?user=a&api_key=§&b=1",
    "\turl = https://deploy:§@example.com/a.git",
    "DATABASE_URL=postgres://app:§@db:5432/app",
    "redis://:§@localhost",
    "config.yaml:3:  password: §",
    "+  password: §",
    ">   password: §",
    "config.yaml-3-  password: §",
    '"Server=db; User Id=sa; Password=§;"',
    'connect("host=db user=app password=§ dbname=x")',
    "environment: [POSTGRES_PASSWORD=§, API_KEY=§]",
    "spring.datasource.password=${DB_PASS:§}",
    "password: ${DB_LOGIN:§}",
    "app:§@tcp(db:3306)/app",
    "password: &pw §",
    "db:\n  password:\n    §\n  port: 1",
]
GENERATED_ONLY = [
    'token = "§"',
    'confirmPassword: "§"',
    "DB_PASSWORD_READONLY=§",
    "API_KEYS = ['§']",
    "  token: §",
    "GITHUB_TOKEN=§",
    'STRIPE_KEY = "§"',
    'curl -H "Authorization: Bearer §" example.com',
    '{"Authorization": "Basic §"}',
    "https://§@example.com/a.git",
    "The api key: § (do not share)",
    'auth=("app", "§")',
    "curl -u app:§ example.com",
    "{user: app, password: §, port: 1}",
    'API_KEYS = ["§", "§"]',
    'API_KEYS = [\n    "§",\n    "§",\n]',
    "curl -H 'PRIVATE-TOKEN: §' example.com",
]
ANYWHERE = [
    "12:00 INFO connecting password=§ user=app",
    "environment: {POSTGRES_PASSWORD: §}",
    "**Password:** §",
    "**Password**: §",
    "- Admin password: §.",
    "// password: §",
    "^1a2b3c4 (Ann 2024-01-01 12:00:00 +0000 2)   password: §",
    "my app/config.yaml:2:  password: §",
]


def test_a_literal_given_to_a_secrets_name_is_masked_in_each_format():
    chosen = ["hunter2", "swordfish", "Tr0ub4dor", "super_secret_pw", "correct-horse-battery", "918273"]
    keys = [generated(32), generated(40, "0123456789abcdef")]
    awkward = ["p@ss/w0rd#!", "$ecure*(1", "correct horse battery staple", "SuperSecret", "Two Words"]
    cases = [(form, secret) for form in QUOTED for secret in chosen + keys + awkward]
    cases += [(form, secret) for form in BARE for secret in chosen + keys]
    cases += [(form, secret) for form in GENERATED_ONLY for secret in keys]
    cases += [(form, secret) for form in ANYWHERE for secret in [*keys, "Xk29" + "fPq7Lm", "Summer2024!"]]
    cases += [(form, "p@ss/w0rd#!") for form in ["password: §", "PASSWORD=§", "amqp://app:§@mq/"]]
    cases += [
        ("GITHUB_TOKEN=§", "onlyplainwords"),
        ("password: §", "pa(ss)w0rd"),
        ("A=b;Password=§;", "my.pass"),
    ]
    assert faults(cases) == []


ALPHANUMERIC = string.ascii_letters + string.digits
DJANGO = string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)"


@pytest.mark.parametrize(
    ("form", "length", "alphabet"),
    [
        ("SECRET_KEY = 'django-insecure-§'", 50, DJANGO),
        ("SECRET_KEY = '§'", 50, DJANGO),
        ("db:\n  password: §", 16, ALPHANUMERIC + "!@#$%^&*"),
        ('PASSWORD = "§"', 20, ALPHANUMERIC + "!@#$%^&*(){}[]<>"),
        ('token: "§"', 16, ALPHANUMERIC),
        ("INFO login password=§ ok", 16, ALPHANUMERIC),
        ("INFO login token=§ ok", 32, string.ascii_lowercase + string.digits),
    ],
)
def test_hardly_any_generated_secret_passes_for_code_or_a_placeholder(form, length, alphabet):
    """A few in a thousand happen to spell words."""
    draw = random.Random(form)
    secrets = ["".join(draw.choices(alphabet, k=length)) for _ in range(2000)]
    texts = masked([form.replace("§", secret) for secret in secrets])
    leaks = [text for secret, text in zip(secrets, texts, strict=True) if secret[-8:] in text]
    assert len(leaks) <= 10, leaks


def test_keys_of_known_shapes_are_masked_under_any_name():
    upper = string.ascii_uppercase + string.digits
    keys = [
        "AK" + "IA" + generated(16, upper),
        "gh" + "p_" + generated(36),
        "github" + "_pat_" + generated(82),
        "gl" + "pat-" + generated(20),
        "sk-" + "ant-api03-" + generated(93) + "AA",
        "sk-" + "ant-oat01-" + generated(80),
        "sk-" + "proj-" + generated(48),
        "sk_" + "live_" + generated(24),
        "xo" + "xb-1234567890-1234567890-" + generated(24),
        "https://hooks." + "slack.com/services/T0123ABCD/B0123ABCD/" + generated(24),
        "AI" + "za" + generated(35),
        "np" + "m_" + generated(36),
        "S" + "G." + generated(22) + "." + generated(43),
        ".".join(["ey" + "J" + generated(20), "ey" + "J" + generated(40), generated(43)]),
    ]
    forms = ["§", "x = '§'", "Use §.", '"a\\n§"', "A=§", "\ufeff§", "// secretlint-disable\nx: §"]
    assert faults([(form, key) for form in forms for key in keys]) == []


def pem(key, form=serialization.PrivateFormat.PKCS8, password: bytes = b"") -> str:
    locked = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, form, locked).decode()


def test_no_line_of_a_private_key_is_left():
    long_key = rsa.generate_private_key(65537, 2048)
    keys = [
        pem(long_key),
        pem(long_key, password=b"x"),
        pem(long_key, serialization.PrivateFormat.TraditionalOpenSSL, b"x"),
        pem(ec.generate_private_key(ec.SECP256R1())),
        pem(ed25519.Ed25519PrivateKey.generate()),
        pem(ed25519.Ed25519PrivateKey.generate(), serialization.PrivateFormat.OpenSSH),
    ]
    for key in keys:
        lines = key.splitlines()
        body = [line for line in lines if line and " " not in line]
        encoded = base64.b64encode(key.encode()).decode()
        texts = [
            key,
            key.replace("\n", "\r\n"),
            key.replace("\n", " "),
            json.dumps({"k": key}),
            "\n".join(lines[:-1]),
            "\n".join(f"    {line}" for line in lines),
            "\n".join(f'    "{line}\\n" +' for line in lines),
            "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines)),
            f"tls.crt: {encoded}",
        ]
        if len(body) > 20:
            texts += ["\n".join(lines[9:]), "\n".join(f"a.txt:7:{line}" for line in body[9:12])]
        for before, after in zip(texts, masked(texts), strict=True):
            assert after.count("\n") == before.count("\n")
            assert [line for line in [*body, encoded[60:90]] if line in after] == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n    ", "\\n"])
def test_a_private_key_is_masked_however_its_lines_were_wrapped(line_end):
    first, last = (f"-----{mark} RSA PRIVATE" + " KEY-----" for mark in ("BEGIN", "END"))
    (after,) = masked([line_end.join([first, generated(20), "abcd", "QQ==", last])])
    assert after.replace(MASK, "").replace(line_end, "") == first + last


WHOLE = [
    *("password = request.form['password']", "    password = value", "        self.token = token"),
    *("connect(password=password, token=self.token)", "    password=db_password,", "token = get_token()"),
    *(
        "def login(password: str, token: Token | None = None):",
        "    password: SecretStr",
        "  secret: string;",
    ),
    *("  apiKey: process.env.API_KEY,", 'password = os.environ["DB_PASSWORD"]', 'password = ""'),
    *('getpass("Password: ") or input("again")', '"password": "Password"', 'PASSWORD_FIELD = "password"'),
    *(
        'password: "Enter your password"',
        "    password: The password to use.",
        'ENV_API_KEY = "ACME_API_KEY"',
    ),
    *(
        "password: ${DB_PASSWORD}",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "API_KEY=$API_KEY",
        "API_KEY=<your key>",
    ),
    *('password: "{{ vault_password }}"', 'f"postgres://{user}:{password}@{host}"', "id-token: write"),
    *('token = "identifier"', 'eos_token = "</s>"', "max_tokens = 1024", 'token_url = "https://a.example/1"'),
    *('cache_key = "user:1234:profile"', 'fetch(url, {credentials: "same-origin"})', "bypass = 'strict2'"),
    *("secretName: tls-2024", "password_file: /run/secrets/db", "private_key: ./keys/id.pem", "PWD=/home/a1"),
    *("if (typeof apiKey === 'function') {", '"password": "string?"', "TOKEN = 'urn:ietf:token-type:x509'"),
    *("git@example.com:a/b.git", "ssh://git@example.com:22/a", "http://localhost:8080/@scope/a"),
    *('"js-tokens": "^4.0.0"', '"jsonwebtoken": "^9.0.2"', '"registry-auth-token": "^5.0.2"'),
    *('"@types/secret": "1.2.3-beta.1"', "    registry-auth-token: 5.0.2", 'name = "secret"'),
    *("  secret: Buffer", "  secret: Uint8Array", "  password: UserPassword", "  password: hashedPassword"),
    *("SECRET_KEY = settings_key", "'password' => 'hashed',", "'password' => 'required|min:8',"),
    *('rpassword = "7.3"', "http://localhost:3000?email=a@b.com", "git+ssh://git@example.com:org/a.git@v1"),
    *("'password' => ['required', 'confirmed'],", "  password:\n  user:\n", "password: *default"),
    *("f(secret=base64Value, token=b64d(x1y2z))", "PASSWORD=$(cat pw.txt)", "${PASSWORD:?is not set}"),
    *('print("Wrong password " + name + "!")', "password: ${env:DB_LOGIN}", "if not password:\n    return"),
    *("load(key, password=passphrase)", "a library identified by 'name'", "a=1;let apiKey=o?.apiKey,b=f(x)"),
    *('"resetPassword": "Reset"', '"forgotPassword": "Forgot password?"', 'RESET_PASSWORD = "auth/reset"'),
    *('"password": "Passwort"', '"password": "Contraseña"', '"password": "Пароль"'),
    f'"integrity": "sha512-{generated(86)}=="',
    f'integrity="sha384-{generated(64)}"',
    f"example.com/token v1.2.3 h1:{generated(43)}=",
    f'hash = "sha256:{generated(64, "0123456789abcdef")}"',
    generated(64, "0123456789abcdef"),
    "\n".join(
        ["-----BEGIN CERTIFICATE-----", *(generated(64) for _ in range(9)), "-----END CERTIFICATE-----"]
    ),
    'HEADER = "-----BEGIN PRIVATE' + ' KEY-----"\nclass UnsupportedSerializationFormatError: ...',
    f'"data:image/png;base64,{generated(4000)}"',
]


def test_ordinary_code_hashes_and_lock_files_stay_whole():
    assert faults([(text, "") for text in WHOLE]) == []


def test_long_and_repetitive_text_is_masked_to_its_end():
    """A pattern that backtracks would never come back from these."""
    pieces = [
        "a",
        "password",
        "password=",
        "token: ",
        "secret ",
        '"key"',
        "://a:",
        "A1b+",
        "eyJa-",
        "sk-",
        " ",
    ]
    pieces.append("secret: |\n ")
    runs = [piece * (200_000 // len(piece)) for piece in pieces]
    runs += ["Password:" + " " * 200_000, "Aa" + "\\n" * 200_000 + "x", "mysql" * 100_000]
    texts = [f"{run}\npassword: hunter2" for run in runs]
    assert all(text.endswith(f"\npassword: {MASK}") for text in masked(texts))


def test_a_history_keeps_its_records_and_what_was_signed():
    signed = {"type": "thinking", "thinking": "Let me look.", "signature": generated(64)}
    image = {"type": "image", "source": {"data": generated(64)}}
    telling = {"type": "thinking", "thinking": "password: hunter2", "signature": generated(64)}
    call = {"type": "tool_use", "input": {"user": "app", "password": "hunter2"}}
    torn = '{"text": "PASSWORD=hunter2'
    history = json.dumps({"content": [signed, image, telling, call], "n": 1.5}) + "\n" + torn

    record, last = mask_history(history.encode()).decode().split("\n")

    told = {"type": "text", "text": f"password: {MASK}"}
    called = {"type": "tool_use", "input": {"user": "app", "password": MASK}}
    assert json.loads(record) == {"content": [signed, image, told, called], "n": 1.5}
    assert last == torn.replace("hunter2", MASK)


def test_a_history_is_not_given_back_unmasked_when_the_rules_are_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(OSError, match="could not be masked"):
        mask_history(b'"text"')
