"""The traits of each kind of target, known without opening one."""

from collections.abc import Mapping
from typing import Any

from synctune.settings import Settings, parse_settings, preset, refuse_unused
from synctune.targets.seams import Traits
from synctune.targets.shopware.traits import TRAITS as SHOPWARE


def traits_of(kind: str) -> Traits:
    return SHOPWARE if kind.startswith("shopware") else Traits(kind, unused_settings=frozenset({"indexing"}))


def settings_for(kind: str, values: Mapping[str, Any], preset_name: str = "stock", place: str = "settings") -> Settings:
    """A preset gives what applies to this kind of target; a setting named by the user must apply."""
    unused = traits_of(kind).unused_settings
    inherited = {name: value for name, value in preset(preset_name, place).items() if name not in unused}
    settings = parse_settings({**inherited, **values}, place)
    refuse_unused(values, unused, kind, place)
    return settings
