"""Sizes past which synctune refuses at once. docs/limits.md lists them."""

MAX_PRODUCTS = 100_000_000
MAX_THREADS = 256
MAX_BATCH = 1_000_000
MAX_CONFIGURATIONS = 10_000
MAX_TRIALS = 200_000
MAX_FILE_BYTES = 8 * 2**30
MAX_IMPORT_BYTES = 512 * 2**20
MAX_ROW_BYTES = 16 * 2**20
