"""The scenarios that ship with synctune."""

from importlib.resources import files


def builtin_scenarios() -> dict[str, str]:
    """Each one's text, by name."""
    entries = sorted(files("synctune.scenarios").iterdir(), key=lambda entry: entry.name)
    return {e.name.removesuffix(".toml"): e.read_text(encoding="utf-8") for e in entries if e.name.endswith(".toml")}
