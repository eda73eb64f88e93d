"""The traits of each kind of target, known without opening one."""

from collections.abc import Mapping
from typing import Any

from synctune.records import Config
from synctune.settings import Settings, parse_settings, preset, refuse_unused
from synctune.targets.seams import Traits
from synctune.targets.shopware.traits import TRAITS as SHOPWARE

# A shop validates and writes a whole request inside one PHP time and memory limit.
_SHOP_BATCHES: Config = {"batch.upsert": 200, "batch.delete": 200}


def traits_of(kind: str) -> Traits:
    return SHOPWARE if kind.startswith("shopware") else Traits(kind, unused_settings=frozenset({"indexing"}))


def preset_for(kind: str, name: str, place: str = "preset") -> Config:
    """A preset's values, as far as they apply to this kind of target."""
    traits = traits_of(kind)
    values = {setting: value for setting, value in preset(name, place).items() if setting not in traits.unused_settings}
    return values | _SHOP_BATCHES if values and traits is SHOPWARE else values


def settings_for(kind: str, values: Mapping[str, Any], preset_name: str = "stock", place: str = "settings") -> Settings:
    """A setting that the user names must mean something for this kind of target."""
    settings = parse_settings({**preset_for(kind, preset_name, place), **values}, place)
    refuse_unused(values, traits_of(kind).unused_settings, kind, place)
    return settings
