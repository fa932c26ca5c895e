"""Which files are secrets, by name. A test holds this to the agent's own rule, in secrets.ts."""

import re
import unicodedata

_SECRET_NAME = re.compile(
    r"""
    .*\.git
    |\.env(rc)?([._-].*)?|.*\.env(\.(local|dev|development|test|staging|prod|production))?
    |\.flaskenv|\.dev\.vars(\..*)?
    |.*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx)
    |id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*|.*_(rsa|dsa|ecdsa|ed25519)|(deploy|private|ssh.*)[_-]key
    |\.(ssh|gnupg|aws|azure|kube|docker)|kubeconfig
    |[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|vault-token|my\.cnf)
    |\.(secrets?|credentials)|\.claude\.json.*|(auth|token)\.json|.*service[_-]?account.*\.json
    |(.*[._-])?(secrets?|credentials)([._-].*)?\.(json|ya?ml|toml|ini|cfg|conf|properties|xml|csv|txt)
    |.*\.(tfvars|tfvars\.json|tfstate(\..*)?)
    """,
    re.VERBOSE | re.DOTALL,
)
_SECRET_UNLESS_SOURCE = re.compile(r"secrets?|credentials")
_SOURCE = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|rb|php|cs|fs|swift|dart|exs?|erl|hs|clj|lua|zig"
    r"|c|cc|cpp|h|hpp|mm?|proto|html|s?css)\Z"
)
_TEMPLATE = re.compile(r"[._-](example|sample|template|tmpl|dist)(\.(env|json|ya?ml|toml|ini))?\Z")
_BACKUP_MARKS = re.compile(r"^#|([~#]|\.(bak|backup|old|orig|save|sw[op]))\Z")
# Unicode's Default_Ignorable_Code_Point, which `re` has no name for.
_IGNORABLE = re.compile(
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    r"\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


def fold(name: str) -> str:
    """One spelling for all those that a case-insensitive file system takes for the same name."""
    return _IGNORABLE.sub("", unicodedata.normalize("NFKC", name)).upper().lower()


def is_secret(path: str) -> bool:
    """Whether a file, relative to the project, is a secret or lies in a secret folder."""
    folded = fold(path)
    return any(_is_secret_name(name, bool(_SOURCE.search(folded))) for name in folded.split("/"))


def _is_secret_name(name: str, leads_to_source: bool) -> bool:
    plain = _BACKUP_MARKS.sub("", name)
    if _SECRET_UNLESS_SOURCE.fullmatch(plain):
        return not leads_to_source
    return bool(_SECRET_NAME.fullmatch(plain)) and not _TEMPLATE.search(name)
