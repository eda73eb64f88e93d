"""The reference sync at 100,000 products, beside dlt and bare bulk inserts of the same rows.

The peers are handed flat Arrow tables that are already in memory. The sync's time also covers reading the catalogue,
hashing, validating, artifacts, the bucket tree and its own state.
"""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import adbc_driver_sqlite.dbapi
import polars as pl
import pytest

import synctune
from support.timing import record, side_by_side
from synctune.records import new_id
from synctune.sync.rows import part_rows
from synctune.targets.parts import PARTS
from synctune.targets.sql.postgres import Postgres

PRODUCTS = 100_000
LEAN = {"without": ["master_index", "product_index", "media_download"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("sync")
    synctune.generate(made / "first", PRODUCTS, seed=7)
    synctune.evolve(made / "first", made / "second", updated="2%")
    return made


def flat_tables(catalogue):
    products = pl.concat(synctune.open_catalogue(catalogue).frames(), rechunk=True).to_arrow()
    return {part: part_rows(products, part) for part in PARTS if part != "media"}


def key_of(part):
    return "product_id" if part == "products" else "product_id, position"


def columns_of(table, types):
    return ", ".join(f"{field.name} {types[field.type]}" for field in table.schema)


@pytest.fixture
def database(postgres_url):
    name = f"bench_{new_id()}"
    with closing(Postgres(postgres_url, "public")) as server:
        server.execute(f"CREATE DATABASE {name}")
        url = f"{postgres_url.rpartition('/')[0]}/{name}"
        with closing(Postgres(url, "bare")) as admin:
            yield url, admin
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def dlt_merge(url, folder, tables):
    os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    import dlt

    pipeline = dlt.pipeline(
        "bench", pipelines_dir=str(folder), destination=dlt.destinations.postgres(url), dataset_name="dlt"
    )
    resources = [
        dlt.resource(
            rows,
            name=part,
            write_disposition="merge",
            **{"primary_key" if part == "products" else "merge_key": "product_id"},
        )
        for part, rows in tables.items()
    ]
    pipeline.run(resources, loader_file_format="parquet")


def afresh(admin, schema, folder=None):
    admin.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")
    admin.execute("CHECKPOINT")
    if folder:
        shutil.rmtree(folder, ignore_errors=True)


def test_first_load_into_postgres(benchmark, folder, database, tmp_path):
    (url, admin), tables = database, flat_tables(folder / "first")

    def copy(part):
        admin.execute(f"CREATE TABLE {part} ({columns_of(tables[part], Postgres.column_types)})")
        admin.insert(part, tables[part])
        admin.execute(f"ALTER TABLE {part} ADD PRIMARY KEY ({key_of(part)})")

    def bare_copy():
        admin.prepare()
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(copy, tables))

    contenders = {
        "synctune": (
            lambda: afresh(admin, "synctune"),
            lambda: synctune.sync_catalogue(folder / "first", url, LEAN, preset="tuned"),
        ),
        "dlt": (lambda: afresh(admin, "dlt", tmp_path / "dlt"), lambda: dlt_merge(url, tmp_path / "dlt", tables)),
        "bare_copy": (lambda: afresh(admin, "bare"), bare_copy),
    }
    side_by_side(benchmark, contenders)
    assert synctune.verify_target(folder / "first", url, LEAN).ok
    assert admin.texts("SELECT count(*)::text FROM dlt.prices") == [str(tables["prices"].num_rows)]


def test_two_percent_changed_in_postgres(benchmark, folder, database, tmp_path):
    (url, admin), first, second = database, flat_tables(folder / "first"), flat_tables(folder / "second")

    def ours(name):
        return synctune.sync_catalogue(folder / name, url, LEAN, preset="tuned")

    def settle(_):
        admin.execute("VACUUM ANALYZE")
        admin.execute("CHECKPOINT")

    contenders = {
        "synctune": (lambda: settle(ours("first")), lambda: ours("second")),
        "dlt": (lambda: settle(dlt_merge(url, tmp_path, first)), lambda: dlt_merge(url, tmp_path, second)),
    }
    side_by_side(benchmark, contenders)
    assert synctune.verify_target(folder / "second", url, LEAN).ok


def test_first_load_into_sqlite(benchmark, folder, tmp_path):
    from synctune.targets.sql.sqlite import Sqlite

    tables, bare = flat_tables(folder / "first"), tmp_path / "bare.sqlite"

    def bare_insert():
        with adbc_driver_sqlite.dbapi.connect(str(bare)) as connection, connection.cursor() as cursor:
            for part, rows in tables.items():
                columns = columns_of(rows, Sqlite.column_types)
                cursor.execute(f"CREATE TABLE {part} ({columns}, PRIMARY KEY ({key_of(part)})) WITHOUT ROWID")
                cursor.adbc_ingest(part, rows, mode="append")
            connection.commit()

    contenders = {
        "synctune": (
            lambda: shutil.rmtree(tmp_path / "target", ignore_errors=True),
            lambda: synctune.sync_catalogue(folder / "first", tmp_path / "target", LEAN, preset="tuned"),
        ),
        "bare_adbc": (lambda: bare.unlink(missing_ok=True), bare_insert),
    }
    side_by_side(benchmark, contenders)
    record(benchmark, rows=sum(rows.num_rows for rows in tables.values()))


@pytest.mark.parametrize("latency_s", [{}, {"source": 0.02, "target": 0.001}], ids=["no latency", "nightly's latency"])
def test_the_best_nightly_run_against_stock(benchmark, folder, tmp_path, latency_s):
    loaded, target, results = tmp_path / "loaded", tmp_path / "target", {}
    synctune.sync_catalogue(folder / "first", loaded, preset="tuned")

    def reset():
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(loaded, target)
        os.sync()

    def contender(preset, **settings):
        def work():
            results[preset] = synctune.sync_catalogue(
                folder / "second", target, settings, preset=preset, latency_s=latency_s
            )

        return reset, work

    seconds = side_by_side(
        benchmark, {"best": contender("tuned", incremental=True), "stock": contender("stock")}, rounds=1
    )
    rows = {f"{name}_rows": result.counters["rows_written"] for name, result in results.items()}
    record(benchmark, speedup=seconds["stock"] / seconds["best"], **rows)
    assert synctune.verify_target(folder / "second", target).ok
