"""Generating, evolving and profiling catalogues, beside loops over Faker and Mimesis that make the same fields.

The loops only build Python objects, while synctune also writes Parquet. Each result's `products_per_s` is in
`extra_info`, which `--benchmark-json` saves.
"""

import json
import shutil
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl
import psutil
import pytest

from synctune.catalogue.evolve import evolve
from synctune.catalogue.folder import save_folder
from synctune.catalogue.generate import generate
from synctune.catalogue.measure import measure
from synctune.catalogue.profile import builtin_profiles, load_profile
from synctune.catalogue.schema import PRODUCTS

FASHION = load_profile("fashion")
LOOP_PRODUCTS = 5_000


@dataclass
class Values:
    """The library's quickest way to each kind of value."""

    word: object
    text: object
    colour: object
    time: object
    price: object
    integer: object
    choice: object


def faker_values():
    from faker import Faker

    fake = Faker(use_weighting=False)
    fake.seed_instance(1)
    start, end = datetime(2022, 1, 1, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)
    between, integer, text = fake.date_time_between_dates, fake.random_int, fake.text
    return Values(
        word=fake.word,
        text=lambda length: text(length),
        colour=fake.color_name,
        time=lambda: between(start, end, UTC),
        price=lambda: integer(500, 50_000) / 100,
        integer=integer,
        choice=fake.random_element,
    )


def mimesis_values():
    mimesis = pytest.importorskip("mimesis")
    fake = mimesis.Generic(seed=1)
    text, moment, price = fake.text.text, fake.datetime.datetime, fake.finance.price
    return Values(
        word=fake.text.word,
        text=lambda length: text(1 + length // 100)[:length],
        colour=fake.text.color,
        time=lambda: moment(2022, 2024).replace(tzinfo=UTC),
        price=lambda: price(5, 500),
        integer=fake.numeric.integer_number,
        choice=fake.text.random.choice,
    )


def loop(values, shapes, artifacts):
    """A product for each shape. The shapes are given, so the loop is spared drawing the lists' lengths."""
    word, integer, choice = values.word, values.integer, values.choice
    products = []
    for number, shape in enumerate(shapes):
        id, name = f"P{number:09}", f"{word()} {word()} {integer(100, 9999)}"
        variants = []
        for place in range(shape["variants"]):
            size, colour = choice(("XS", "S", "M", "L", "XL")), values.colour()
            options = f'{{"Size":"{size}","Colour":"{colour}"}}'
            variants.append({"variant_id": f"{id}-{place}", "name": f"{name} {size} {colour}", "options": options})
        holders = ["", *(variant["variant_id"] for variant in variants)]
        products.append(
            {
                "id": id,
                "parent_id": "",
                "modified": values.time(),
                "name": name,
                "description": values.text(shape["description"]),
                "manufacturer": choice(artifacts["manufacturers"]),
                "type": choice(artifacts["types"]),
                "classifications": [choice(artifacts["classifications"]) for _ in range(shape["classifications"])],
                "divisions": [choice(artifacts["divisions"]) for _ in range(shape["divisions"])],
                "variants": variants,
                "prices": [
                    {"variant_id": holders[row % len(holders)], "currency": "EUR", "amount": values.price()}
                    for row in range(shape["prices"])
                ],
                "stock": [
                    {"variant_id": holders[row % len(holders)], "location": "main", "quantity": integer(0, 200)}
                    for row in range(shape["stock"])
                ],
                "specifications": [
                    {"variant_id": "", "key": choice(artifacts["specifications"]), "value": word()}
                    for _ in range(shape["specifications"])
                ],
                "resources": [
                    {"variant_id": "", "kind": "image", "uri": f"https://media.example.com/{id}/{row}.jpg"}
                    for row in range(shape["resources"])
                ],
                "relations": [
                    {
                        "kind": choice(("related", "cross-sell", "up-sell")),
                        "related_id": f"P{integer(1, len(shapes)):09}",
                    }
                    for _ in range(shape["relations"])
                ],
            }
        )
    return products


def record_rate(benchmark, products):
    if benchmark.stats:
        benchmark.extra_info["products_per_s"] = round(products / benchmark.stats.stats.median)


def time_saving(benchmark, make, folder):
    def clear():
        shutil.rmtree(folder, ignore_errors=True)

    saved = benchmark.pedantic(lambda: save_folder(make(), folder), setup=clear, rounds=5, warmup_rounds=1)
    record_rate(benchmark, saved.products)
    clear()
    return saved


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save_folder(generate(FASHION, 100_000), tmp_path_factory.mktemp("generated") / "fashion")


@pytest.mark.benchmark(group="generate 5,000 fashion products in a loop")
@pytest.mark.parametrize("library", [faker_values, mimesis_values], ids=["faker", "mimesis"])
def test_peer_loop(benchmark, library):
    ours = generate(FASHION, LOOP_PRODUCTS)
    lists = [name for name, dtype in PRODUCTS.items() if dtype == pl.List]
    shapes = ours.chunks[0].read().select(pl.col(lists).list.len(), pl.col("description").str.len_chars()).to_dicts()
    artifacts = {kind: tuple(frame["id"]) for (kind,), frame in ours.artifacts.group_by("kind")}
    products = benchmark.pedantic(loop, (library(), shapes, artifacts), rounds=5, warmup_rounds=1)
    record_rate(benchmark, LOOP_PRODUCTS)
    assert pl.DataFrame(products[:200], PRODUCTS).height == 200
    assert list(products[0]) == PRODUCTS.names()


@pytest.mark.benchmark(group="generate and save 100,000 products")
@pytest.mark.parametrize("profile", builtin_profiles())
def test_generate(benchmark, tmp_path, profile):
    assert (
        time_saving(benchmark, lambda: generate(load_profile(profile), 100_000), tmp_path / "out").products == 100_000
    )


@pytest.mark.benchmark(group="generate and save 1,000,000 products")
def test_generate_a_million(benchmark, tmp_path):
    assert time_saving(benchmark, lambda: generate(FASHION, 1_000_000), tmp_path / "out").products == 1_000_000


@pytest.mark.benchmark(group="evolve and save 100,000 products")
@pytest.mark.parametrize(("updated", "added", "deleted"), [(0, 1_000, 0), (2_000, 500, 100), (90_000, 50_000, 10_000)])
def test_evolve(benchmark, tmp_path, saved, updated, added, deleted):
    evolved = time_saving(benchmark, lambda: evolve(saved, updated, added, deleted), tmp_path / "out")
    assert evolved.products == 100_000 + added - deleted


@pytest.mark.benchmark(group="profile 100,000 products")
def test_measure(benchmark, saved):
    _, counts = benchmark.pedantic(measure, (saved,), rounds=5)
    record_rate(benchmark, counts.products)
    assert counts.products == 100_000


TEN_MILLION = """
import sys, pathlib
from synctune.catalogue.folder import save_folder
from synctune.catalogue.generate import generate
from synctune.catalogue.profile import load_profile
save_folder(generate(load_profile("fashion"), 10_000_000), pathlib.Path(sys.argv[1]))
"""


@pytest.mark.benchmark(group="generate and save 10,000,000 products")
def test_memory_for_ten_million(benchmark, tmp_path):
    def peak_bytes():
        peak = 0
        with psutil.Popen([sys.executable, "-c", TEN_MILLION, tmp_path / "out"]) as child:
            while child.poll() is None:
                with suppress(psutil.NoSuchProcess):  # with children: on Windows a venv's python is only a launcher
                    peak = max(peak, sum(process.memory_info().rss for process in [child, *child.children()]))
                time.sleep(0.02)
        return peak

    try:
        peak = benchmark.pedantic(peak_bytes, rounds=1)
        products = json.loads((tmp_path / "out" / "catalogue.json").read_bytes())["products"]
    finally:
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
    record_rate(benchmark, products)
    benchmark.extra_info["peak_rss_mb"] = round(peak / 2**20)
    assert products == 10_000_000
    assert 0 < peak < 10**9
