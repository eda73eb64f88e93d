"""Users' text inside XML."""

import re

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with the characters that XML 1.0 cannot hold, even escaped, spelled out."""
    return _FORBIDDEN.sub(lambda match: ascii(match[0]).strip("'"), text)


def comment_text(text: str) -> str:
    """Text that cannot end the comment that holds it."""
    return f" {re.sub('-(?=-)', '- ', printable(text))} "
