"""Keeping credentials out of messages and stores."""

import json
import re
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any
from urllib.parse import quote, unquote

HIDDEN = "***"
_SECRET_NAME = r"[\w.-]*(?:passw(?:or)?d|passphrase|pwd|secret|token|credentials?|(?:api|access|private)[_-]?key)"
_USER_INFO = re.compile(r"(?<=://)[^\s'\"]*(?=@)")
_ASSIGNMENT = re.compile(rf"(?i)(\b{_SECRET_NAME}\s*=\s*)('[^']*'|\"[^\"]*\"|[^\s&;'\"]+)")
_HEADER = re.compile(r"(?i)(\b(?:authorization\s*:\s*(?:\w+ )?|x-[\w-]*(?:key|token)\s*:\s*))([^\s'\"]+)")
_SECRET_VARIABLE = re.compile(r"(?i)passw|passphrase|secret|token|credential|auth|(^|_)(pass|key|pat)(_|$)|_pwd|apikey")
_SHORTEST_SECRET = 4
"""Hiding every `1` or `no` would ruin a message and protect nothing."""


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name))


def is_secret_setting(name: str) -> bool:
    """Stricter than for variables, since a setting such as `auth_mode` must stay readable."""
    return bool(re.fullmatch(_SECRET_NAME, name, re.IGNORECASE))


def secrets_in(text: str) -> set[str]:
    """The passwords inside a URL or a connection string."""
    found = {user_info.partition(":")[2] for user_info in _USER_INFO.findall(text)}
    found |= {value.strip("'\"") for _, value in _ASSIGNMENT.findall(text) + _HEADER.findall(text)}
    return {form for secret in found if secret for form in (secret, unquote(secret))}


def secrets_of(environment: Mapping[str, str]) -> set[str]:
    """Values whose variable is named like a secret, and passwords inside the others."""
    named = {value for name, value in environment.items() if is_secret_name(name)}
    return named.union(*(secrets_in(value) for value in environment.values()))


def _spellings(secret: str) -> list[str]:
    """As it is, and as a URL, a JSON file or an XML file would hold it."""
    in_xml = escape(secret)
    in_json = [json.dumps(secret, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
    return [secret, *secret.splitlines(), quote(secret, safe=""), *in_json, in_xml, in_xml.replace("&#x27;", "&apos;")]


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    forms = {form for secret in secrets for form in _spellings(secret)}
    for secret in sorted(forms, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, HIDDEN)
    return _ASSIGNMENT.sub(rf"\1{HIDDEN}", _HEADER.sub(rf"\1{HIDDEN}", _USER_INFO.sub(HIDDEN, text)))


def redact_data(data: Any, secrets: Iterable[str]) -> Any:
    """A copy of JSON-like data with every text value redacted."""
    if isinstance(data, dict):
        return {key: redact_data(value, secrets) for key, value in data.items()}
    if isinstance(data, list):
        return [redact_data(value, secrets) for value in data]
    return redact(data, secrets) if isinstance(data, str) else data
