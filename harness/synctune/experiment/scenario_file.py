"""Reading a scenario file, and refusing a bad one before any work starts."""

import difflib
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from synctune.catalogue.profile import load_profile
from synctune.errors import InputError, suggest
from synctune.experiment.builtin import builtin_scenarios
from synctune.experiment.placeholders import Variables
from synctune.experiment.scenario import STANDIN, Environment, Scenario
from synctune.experiment.scenario_settings import SettingsReader
from synctune.experiment.sections import (
    BudgetSection,
    CatalogueSection,
    ChangeSection,
    CommandSection,
    EnvironmentSection,
    MeasureSection,
    parse_section,
)
from synctune.experiment.space import flatten, values_of
from synctune.redact import HIDDEN, is_secret_name, redact, redact_data, secrets_in
from synctune.settings import parse_without
from synctune.targets.address import target_kind
from synctune.text import read_text
from synctune.units import parse_amount, parse_duration

_TABLES = ("catalogue", "change", "environment", "measure", "budget")
_KEYS = ("name", "description", *_TABLES, "command", "baseline", "sweep", "step")
_REFERENCE_METRICS = (
    *("wall_s", "cpu_s", "peak_rss_mb", "rows_written", "requests", "retries", "bucket_items_touched"),
    *("documents_indexed", "validate_messages", "reference_extract_messages"),
)


@dataclass(frozen=True)
class Overrides:
    """What the command line changes in a scenario."""

    products: int | None = None
    repeats: int | None = None
    sets: Mapping[str, Sequence[Any]] = field(default_factory=dict)


def load_scenario(source: str | Path, overrides: Overrides | None = None) -> Scenario:
    place, path = str(source), Path(source)
    if not path.is_file() and Path(f"{place}.toml").is_file() and place not in builtin_scenarios():
        path = Path(f"{place}.toml")
    if path.is_file():
        text, folder = read_text(path), path.absolute().parent
    elif place in builtin_scenarios():
        text, folder = builtin_scenarios()[place], Path.cwd()
    else:
        nearby = [*builtin_scenarios(), *(str(file) for file in path.parent.glob("*.toml"))]
        raise InputError(f"{place} is neither a scenario file nor a built-in scenario; {suggest(place, nearby)}")
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = (
            "; put a Windows path in single quotes"
            if "\\" in text and ("scape" in str(error) or "hex" in str(error))
            else ""
        )
        raise InputError(f"{place} is not valid TOML: {error}{hint}") from None
    if not document:
        raise InputError(f"{place} is empty; write a scenario to start from with `synctune init`")
    document.setdefault("name", path.stem)
    return parse_scenario(_overridden(document, overrides or Overrides(), place), place, folder)


def _overridden(document: dict[str, Any], overrides: Overrides, place: str) -> dict[str, Any]:
    sweep = document.get("sweep", [])
    grids = [flatten(grid, f"{place} [sweep]") for grid in (sweep if isinstance(sweep, list) else [sweep])]

    def put(table: str, key: str, value: Any) -> None:
        if isinstance(document.setdefault(table, {}), dict):
            document[table][key] = value

    if overrides.products is not None:
        put("catalogue", "products", overrides.products)
        grids = [{name: axis for name, axis in grid.items() if name != "products"} for grid in grids]
    if overrides.repeats is not None:
        put("measure", "repeats", overrides.repeats)
    for name, values in overrides.sets.items():
        table, _, key = name.partition(".")
        if table in (*_TABLES, "baseline") and key:
            joined = values[0] if len(values) == 1 else ",".join(map(str, values))
            put(table, key, list(values) if key == "may_omit" else joined)
        else:
            grids = grids or [{}]
            for grid in [grid for grid in grids if name in grid] or grids:
                grid[name] = [parse_without(v, "--set") for v in values] if name == "without" else list(values)
    return {**document, "sweep": grids}


def parse_scenario(document: dict[str, Any], place: str, folder: Path) -> Scenario:
    for key in document:
        if key not in _KEYS:
            raise InputError(f"{place}: unknown key {key!r}; {suggest(key, _KEYS)}")
    if not isinstance(document["name"], str) or not document["name"].strip():
        raise InputError(f"{place}: name = {document['name']!r} should be text")
    variables = Variables()
    command = (
        parse_section(CommandSection, document["command"], f"{place} [command]") if "command" in document else None
    )
    catalogue = None
    if "catalogue" in document or not command:
        catalogue = _catalogue(document.get("catalogue", {}), f"{place} [catalogue]", folder, command is not None)
    change = _change(document["change"], f"{place} [change]", catalogue, command) if "change" in document else None
    if command and document.get("environment"):
        raise InputError(f"{place}: [environment] is for the reference sync; give a command its own `env` in [command]")
    environment = _environment(document.get("environment", {}), f"{place} [environment]", variables)
    measure = _measure(document.get("measure", {}), f"{place} [measure]", command is not None)
    settings = SettingsReader(place, None if command else environment, catalogue)
    baseline, grids, steps = settings.read(document.get("baseline", {}), document["sweep"], document.get("step", []))
    profiles = {}
    if catalogue and not catalogue.path:
        swept = [name for grid in grids for name in values_of(grid.get("profile", []))]
        profiles = {str(name): load_profile(str(name), folder) for name in [catalogue.profile, *swept]}
    secrets = frozenset(variables.values | settings.variables.values | _written_secrets(document))
    if command:
        _refuse_misspelt(command, document, place)
    return Scenario(
        name=document["name"],
        source=place,
        folder=folder,
        catalogue=catalogue,
        profiles=profiles,
        change=change,
        environment=environment,
        command=command,
        measure=measure,
        timeout_s=_timeout(measure, f"{place} [measure]: timeout"),
        budgets=_budgets(document.get("budget", {}), f"{place} [budget]"),
        baseline=baseline,
        grids=grids,
        steps=steps,
        definition=_without_credentials(document, settings.variables.values),
        secrets=secrets,
        hidden_values=settings.hidden_values,
    )


def _catalogue(values: Any, place: str, folder: Path, for_command: bool) -> CatalogueSection:
    section = parse_section(CatalogueSection, values, place)
    if section.format and not for_command:
        raise InputError(f"{place}: format is what a [command] is given; the reference sync needs none")
    if not section.path:
        if section.columns:
            raise InputError(f"{place}: columns names the headers of a file, so it needs a path")
        return section
    if clash := sorted(section.model_fields_set & {"profile", "products"}):
        raise InputError(
            f"{place}: path names a catalogue that has its own size and shape, so {clash[0]} cannot be set"
        )
    path = folder / Path(Variables().expand(section.path, place)).expanduser()
    if not path.exists():
        nearby = [entry.name for entry in path.parent.glob("*")][:200]
        raise InputError(
            f"{place}: path = {section.path!r} does not exist{'; ' + suggest(path.name, nearby) if nearby else ''}"
        )
    return section.model_copy(update={"path": str(path)})


def _change(
    values: Any, place: str, catalogue: CatalogueSection | None, command: CommandSection | None
) -> ChangeSection:
    section = parse_section(ChangeSection, values, place)
    for key in ("updated", "added", "deleted"):
        parse_amount(getattr(section, key), 0, f"{place}: {key}")
    if not catalogue:
        raise InputError(f"{place} needs a [catalogue] to change")
    if command and not command.load:
        raise InputError(f"{place} needs `load` in [command], to fill the target from the earlier catalogue")
    return section


def _environment(values: Any, place: str, variables: Variables) -> Environment:
    section = parse_section(EnvironmentSection, values, place)
    target = variables.expand(section.target, f"{place}: target")
    if "://" not in target and target not in ("sqlite", STANDIN):
        raise InputError(
            f"{place}: target = {section.target!r} is not a URL; {suggest(redact(target), ['sqlite', STANDIN])}"
        )
    written = {
        "source": section.source_latency,
        "media": section.source_latency if section.media_latency is None else section.media_latency,
        "target": section.target_latency,
        "search": section.search_latency,
    }
    latency_s = {peer: parse_duration(value, f"{place}: {peer}_latency") for peer, value in written.items()}
    return Environment(
        kind=target_kind(target) if "://" in target else target,
        url=target if "://" in target else None,
        search_url=section.search_url and variables.expand(section.search_url, f"{place}: search_url"),
        latency_s={peer: seconds for peer, seconds in latency_s.items() if seconds},
    )


def _measure(values: Any, place: str, for_command: bool) -> MeasureSection:
    section = parse_section(MeasureSection, values, place)
    if not for_command:
        parse_without(section.may_omit, f"{place} may_omit")
        if section.objective not in _REFERENCE_METRICS:
            nearest = suggest(section.objective, _REFERENCE_METRICS)
            raise InputError(f"{place}: objective = {section.objective!r} is not measured; {nearest}")
    return section


def _timeout(measure: MeasureSection, place: str) -> float | None:
    if measure.timeout is None:
        return None
    if not (seconds := parse_duration(measure.timeout, place)):
        raise InputError(f"{place} = {measure.timeout!r} would stop every trial; leave it out for no limit")
    return seconds


def _budgets(values: Any, place: str) -> dict[str, float]:
    limits = parse_section(BudgetSection, values, place).model_dump(exclude_none=True)
    return {
        name: parse_duration(v, f"{place}: {name}") if isinstance(v, str) else float(v) for name, v in limits.items()
    }


def _refuse_misspelt(command: CommandSection, document: dict[str, Any], place: str) -> None:
    """A setting may reach a command through its variable alone, so only a near miss of a placeholder is refused."""
    used = (
        set(re.findall(r"\{([\w.-]+)\}", " ".join(command.run))) & flatten(document.get("baseline", {}), place).keys()
    )
    declared = {*flatten(document.get("baseline", {}), place), *re.findall(r"\{([\w.-]+)\}", str(command))}
    for name in {name for grid in document["sweep"] for name in grid} - declared:
        if nearest := difflib.get_close_matches(name, used, n=1, cutoff=0.85):
            raise InputError(
                f"{place} [sweep]: no placeholder uses {name!r}; did you mean {nearest[0]!r}? "
                "If not, add it to [baseline]"
            )


def _named_secrets(command: Mapping[str, Any]) -> set[str]:
    """Values written out in [command] under a name, or after an option, that marks them as secret."""
    pairs = list(command.get("env", {}).items())
    for step in ("run", "reset", "load", "verify"):
        arguments = command.get(step, [])
        pairs += [("password", b.partition(":")[2]) for a, b in pairwise(arguments) if a in ("-u", "--user")]
        pairs += [
            (a.lstrip("-").replace("-", "_"), b) for a, b in pairwise(arguments) if a.startswith("-") and "=" not in a
        ]
    return {
        value
        for name, value in pairs
        if is_secret_name(name) and isinstance(value, str) and "{" not in value and not value.startswith("-")
    }


def _written_secrets(document: Any) -> set[str]:
    if isinstance(document, dict):
        named = _named_secrets(document["command"]) if isinstance(document.get("command"), dict) else set()
        return named.union(*map(_written_secrets, document.values()))
    if isinstance(document, list):
        return set().union(*map(_written_secrets, document))
    return {secret for secret in secrets_in(document) if "{" not in secret} if isinstance(document, str) else set()


def _without_credentials(document: dict[str, Any], in_settings: set[str]) -> dict[str, Any]:
    clean: dict[str, Any] = redact_data(document, in_settings)
    if "command" in clean:
        clean["command"] = redact_data(clean["command"], _named_secrets(document["command"]) - {HIDDEN})
    return clean
