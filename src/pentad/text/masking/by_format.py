"""Secrets that are known by their format, wherever they stand."""

import base64
import binascii
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import orjson
import re2

from pentad.text.masking.found import EDGE, Found, MaskRule, is_placeholder, is_random, zeroed

# The makers of rule sets lag behind model providers, whose keys are what traces hold most.
_PREFIXES = "|".join(
    [
        r"(?:sk|rk|csk)-(?:(?:ant-[a-z]+\d\d|proj|svcacct|admin|or-v1|lf)-)?",
        r"(?:xai|pplx|nvapi|tvly|xox[abeprs]|xapp)-",
        r"(?:sk|rk)_(?:live|test)_|lsv2_(?:pt_|sk_)?|confident_(?:us|eu|au)_|do[opr]_v1_",
        r"(?:pentad|gh[pousr]|github_pat|hf|gsk|r8|pcsk|jina|tgp_v1|whsec|shp(?:at|ca|pa|ss))_",
        r"(?:npm|glsa|glc|sntry[su]|lin_api|ntn|sbp|sb_secret|dckr_pat|wandb_v1)_",
        r"AIza|ya29\.|hv[sb]\.|pypi-AgE|ATATT3|AGE-SECRET-KEY-1|ABSK",
    ]
)
_B64 = "[A-Za-z0-9_-]"
_OF_NO_WORD = "(?:glpat|gldt|glrt|GOCSPX|sq0atp|sq0csp)-"
_WHOLE = "|".join(
    [
        r"(?P<aws>AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",
        rf"(?P<jwt>eyJ){_B64}{{8,}}\.{_B64}{{8,}}\.{_B64}{{8,}}",
        rf"(?P<sendgrid>SG\.){_B64}{{22}}\.{_B64}{{43}}",
        rf"(?P<short>{_OF_NO_WORD}){_B64}{{20,}}",
        rf"(?P<ours>pentad_){_B64}{{43,}}",
        r"(?P<base64>confident_(?:us|eu|au)_|ABSK|LS0tLS1CRUdJT)[A-Za-z0-9_+/=-]{32,}",
    ]
)
_WHOLE_HINT = (
    rf"AKIA|ASIA|ABIA|ACCA|eyJ|SG\.|{_OF_NO_WORD}|pentad_{_B64}{{43}}|confident_[aeu]|ABSK|LS0tLS1"
)
_BEGIN = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_BREAK = r"(?:\r?\n|(?:\\+r)?\\+n)[ \t]*"
_BASE64 = "[A-Za-z0-9+/=]"
_LINE = rf"{_BREAK}(?:{_BASE64}*|[A-Za-z-]+: [^\n\\]*)"
# What follows the header must be a key's body, or a mention of the header would take the text.
_BODY = (
    rf"(?:(?:{_LINE})+|(?: ?{_BASE64}{{20,}})+(?: {_BASE64}+)? ?)-----END [A-Z0-9 ]+-----"
    rf"|(?:{_BREAK}(?:[A-Za-z-]+: [^\n\\]*)?)*(?:(?:{_BREAK}| )?{_BASE64}{{20,}})+"
)
_ANY_SCHEME = r"authorization[\\\x22']*: ?[\\\x22']*[a-z-]+"
_IN_A_URL = r"://[^\s:/@\x22\\]*:([^\s/\x22\\]+)@"
_IN_A_COMMAND = (
    r"curl(?: [^\s|;&]+)*? (?:-u|--user) [\x22']?[^\s:]*:|mysql(?:dump)?(?: -\S+(?: [\w.]+)?)*? -p"
    r"|(?:sshpass -p|redis-cli(?: \S+){0,6}? -a) [\x22']?|(?i:identified by) '"
    r"|auth=\(\\?[\x22'][^\s,]+, ?\\?[\x22']"
)
_WEBHOOKS = r"hooks\.slack\.com/[a-z]+/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot"


def _key(text: str, start: int, end: int, prefix: str) -> Found:
    value = text[start:end]
    return Found(start, end, "key", value, prefix + zeroed(value[len(prefix) :]))


def _prefixed(text: str, match: Any, name: str) -> Iterator[Found]:
    if is_random(match["body"]):  # or it is a name, such as sk-hynix-earnings-2025
        yield _key(text, match.start(1), match.end(), match["prefix"])


def _whole(text: str, match: Any, name: str) -> Iterator[Found]:
    prefix = next(filter(None, match.groupdict().values()))
    if not text[match.start(1) : match.end()].isalpha() or not prefix.startswith("ASIA"):
        yield _key(text, match.start(1), match.end(), prefix)


def _private_key(text: str, match: Any, name: str) -> Iterator[Found]:
    yield Found(match.start(), match.end(), "key", re.sub(r"\\+[rn]|\s", "", match[0]), match[1])


def _after_scheme(text: str, match: Any, name: str) -> Iterator[Found]:
    scheme, value = match[1].lower(), match[2].rstrip(".")
    if _is_a_login(value) if scheme.endswith("basic") else len(value) >= 16 and is_random(value):
        yield Found(match.start(2), match.start(2) + len(value), "key", value)


def _is_a_login(value: str) -> bool:
    try:
        login = base64.b64decode(value, validate=True).decode()
    except (binascii.Error, UnicodeError):
        return False
    return ":" in login and login.isprintable()


def _password(text: str, match: Any, name: str) -> Iterator[Found]:
    if not is_placeholder(match[1]) and match[1].lower() != "password":
        yield Found(match.start(1), match.end(1), "password", match[1])


def _webhook(text: str, match: Any, name: str) -> Iterator[Found]:
    if is_random(match[1]):
        yield Found(match.start(1), match.end(1), "key", match[1])


def _microsofts_rule() -> MaskRule:
    """The formats that Microsoft keeps for its own secret scanning, Azure's among them."""
    package = find_spec("microsoft_security_utilities_secret_masker")
    assert package and package.origin
    listed = Path(package.origin).with_name("GeneratedRegexPatterns")
    rules = orjson.loads((listed / "PreciselyClassifiedSecurityKeys.json").read_bytes())
    # One with no signature of its own, or a sample's in hex, would match ids and hashes.
    signed = [
        (signature, rule["Pattern"])
        for rule in rules
        for signature in rule.get("Signatures") or ()
        if ".+" not in rule["Pattern"] and "Sample" not in rule["Name"]
    ]

    def read(text: str, match: Any, name: str) -> Iterator[Found]:
        offset = max(0, match.start() - 100)
        near = text[offset : match.end() + 100]
        for pattern in (pattern for signature, pattern in signed if signature == match[0]):
            for key in re.finditer(pattern, near):
                if key.start("refine") <= match.start() - offset < key.end("refine"):
                    yield _key(text, offset + key.start("refine"), offset + key.end("refine"), "")

    signatures = "|".join(sorted({re2.escape(signature) for signature, _ in signed}))
    return MaskRule(signatures, read, signatures)


def literal_rule(secret: str) -> MaskRule:
    def read(text: str, match: Any, name: str) -> Iterator[Found]:
        yield Found(match.start(), match.end(), "key", secret)

    in_json = orjson.dumps(secret).decode()[1:-1]
    return MaskRule(re2.escape(secret), read, f"{re2.escape(secret)}|{re2.escape(in_json)}")


def format_rules() -> list[MaskRule]:
    return [
        MaskRule(f"({_BEGIN})(?:{_BODY})", _private_key, "PRIVATE KEY"),
        MaskRule(f"{EDGE}({_WHOLE})", _whole, _WHOLE_HINT),
        MaskRule(
            f"{EDGE}((?P<prefix>{_PREFIXES})(?P<body>{_B64}{{16,}}))",
            _prefixed,
            f"{EDGE}(?:{_PREFIXES})[A-Za-z0-9_+/=-]{{16}}",
        ),
        _microsofts_rule(),
        MaskRule(
            rf"{EDGE}((?i:bearer|basic|{_ANY_SCHEME})) +([A-Za-z0-9._~+/-]{{8,}}=*)",
            _after_scheme,
            rf"(?i:bearer|{_ANY_SCHEME}) +[A-Za-z0-9._~+/=-]{{16}}"
            r"|(?i:basic) +[A-Za-z0-9+/][a-z]*[A-Z0-9+/]",
        ),
        MaskRule(_IN_A_URL, _password, _IN_A_URL),
        MaskRule(
            rf"(?:{_IN_A_COMMAND})([^\s\x22'`\\]+)",
            _password,
            r"curl |mysql|sshpass|redis-cli|(?i:identified by) '|auth=\(",
        ),
        MaskRule(rf"(?:{_WEBHOOKS})([\w/:-]+)", _webhook, _WEBHOOKS),
    ]
