"""What the engine must know of a shop, without importing an HTTP client."""

from synctune.targets.seams import Traits

TRAITS = Traits(
    name="shopware",
    unused_settings=frozenset(
        {
            "delayed_bucket",
            "temporary_bucket",
            "lock_order",
            "product_list",
            "index_update",
            "search_engine",
            "master_index",
            "stock_status",
        }
    ),
    page_limit=500,
    looks_up_by_kind=True,
    marks_own_products=True,
)
