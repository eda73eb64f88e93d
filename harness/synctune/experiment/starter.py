"""The commented scenario that `init` writes."""

import tomlkit

from synctune.records import Config

_REFERENCE = """\
# Times synctune's reference sync. Run it with: synctune run {file}
name = {name}

[catalogue]                  # or your own export: path = "export.csv"
profile = "fashion"          # fashion, electronics, spare-parts, or a file from `synctune profile`
products = 1000

# With [change], trials apply a change to a loaded target instead of making a first load.
# [change]
# updated = "2%"
# added = "0.5%"
# deleted = "0.1%"

[environment]
target = "sqlite"            # or "shopware-standin", or a URL such as "${{DATABASE_URL}}"
source_latency = "20ms"      # simulated, per request: put in what you measure
media_latency = "0ms"
target_latency = "1ms"

[baseline]                   # today's configuration; stock values where silent
{baseline}
[sweep]                      # every combination, plus the baseline
threads = [1, 4]
"batch.upsert" = [75, 250]
# delayed_bucket = [false, true]
# without = [[], ["specifications"]]

[measure]
repeats = 3
timeout = "5m"
may_omit = []                # removals that a recommendation may include
"""

_COMMAND = """\
# Times your own sync. See its commands with: synctune run {file} --dry-run
name = {name}

[command]                    # argument lists: no shell reads them; they run in this file's folder
run = ["./sync.sh", "{{catalogue}}", "--threads", "{{threads}}"]
# reset = ["./restore.sh"]   # untimed, before each trial
# verify = ["./count.sh"]    # untimed; a non-zero exit marks the trial wrong. Without it, the run is unverified
# load = ["./sync.sh", "{{catalogue}}"]  # with [change]: fills the target from the earlier catalogue
# env = {{ DB_PASSWORD = "${{DB_PASSWORD}}" }}  # each setting also arrives as $SYNCTUNE_<NAME>
# template = "settings.json.tmpl"      # rendered for each trial; its path is {{config}}

[catalogue]                  # optional; or your own export: path = "export.csv"
products = 1000
format = "csv"               # or "jsonl", "parquet"

[baseline]                   # today's configuration, under any names you like
{baseline}
[sweep]                      # every combination, plus the baseline
threads = [1, 2, 4, 8]

[measure]
repeats = 3
timeout = "30m"
"""


def starter_scenario(name: str, file: str, baseline: Config, for_command: bool) -> str:
    return (_COMMAND if for_command else _REFERENCE).format(
        file=" ".join(file.split()),
        name=tomlkit.string(name).as_string(),
        baseline=tomlkit.dumps({"threads": 1} | baseline),
    )
