"""Keeping what identifies a person or a machine out of a record."""

import re
from typing import Any

# Paths under /dev, /etc, /proc and /sys are the same everywhere, and remedies name them.
_FOLDERS = re.compile(
    r"(?:(?<![\w/.:)])|(?<=-[IL])|(?<=\w:)(?!//))"
    r"(?:~|\.\.?)?(?!/(?:dev|etc|proc|sys)/)/(?:[^\s/'\":,]+/)+"
    r"|\b[A-Za-z]:\\(?:[^\\\n'\"]+\\)+"
)
_HOME = re.compile(r"/(?:home|Users)/[^\s/'\":,]+(?![^\s'\":,])")
_UUID = re.compile(r"(?:GPU-|MIG-)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_PCI_ADDRESS = re.compile(r"\b[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]\b", re.IGNORECASE)


def anonymous(value: Any) -> Any:
    """Text, or lists and tables of it, with paths cut to their base names and ids removed."""
    if isinstance(value, str):
        text = _FOLDERS.sub("", _HOME.sub("~", value))
        return _PCI_ADDRESS.sub("<address>", _UUID.sub("<uuid>", text))
    if isinstance(value, list | tuple):
        return [anonymous(each) for each in value]
    if isinstance(value, dict):
        return {name: anonymous(each) for name, each in value.items()}
    return value
