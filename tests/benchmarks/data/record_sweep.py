"""Write sweep.csv from a store: each configuration at its fastest trial, the one that other work disturbed least.

synctune run sweep.toml --db sweep.duckdb
python record_sweep.py sweep.duckdb
"""

import sys
import tomllib
from pathlib import Path

import duckdb

if __name__ == "__main__":
    here = Path(__file__).parent
    grid = tomllib.loads((here / "sweep.toml").read_text(encoding="utf-8"))["sweep"]
    columns = ", ".join(f"""(config -> '$."{name}"')::varchar AS "{name}" """ for name in grid)
    with duckdb.connect(sys.argv[1], read_only=True) as store:
        store.sql(
            f"SELECT {columns}, round(min(wall_s), 4) AS wall_s FROM trial_results "
            "WHERE status = 'ok' GROUP BY ALL ORDER BY ALL"
        ).write_csv(str(here / "sweep.csv"))
