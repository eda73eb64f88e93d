"""The shop's own search index: its queue of indexing messages, and the keywords that it has stored."""

import html
from collections.abc import Iterable

from synctune.targets.shopware.client import AdminClient, equals
from synctune.targets.shopware.namespace import EXTERNAL_ID, Namespace, custom, every_row

_SYSTEM_LANGUAGE = equals("languageId", "2fbb5fe2e29a4d70aa5854ce7ce3e20b")


def _words(texts: Iterable[str]) -> set[str]:
    """Runs of letters and digits. Versions of the shop differ in the punctuation that they keep within a keyword."""
    text = html.unescape(" ".join(texts)).lower()
    return set("".join(char if char.isalpha() or "0" <= char <= "9" else " " for char in text).split())


class ShopIndex:
    def __init__(self, client: AdminClient, namespace: Namespace) -> None:
        self._client = client
        self._namespace = namespace

    def pending(self) -> int:
        queues = self._client.get("/_info/queue.json")
        return sum(int(queue["size"]) for queue in queues if queue["name"].endswith("IndexingMessage"))

    def unindexed(self) -> list[str]:
        configs = self._client.search("product_search_config", {"filter": [_SYSTEM_LANGUAGE], "limit": 1})
        shortest = max((config["minSearchLength"] for config in configs), default=2)
        excluded = _words(term for config in configs for term in config.get("excludedTerms") or [])
        criteria = {
            "filter": self._namespace.own_products,
            "associations": {"searchKeywords": {"filter": [_SYSTEM_LANGUAGE]}},
            "includes": {"product": ["name", "customFields", "searchKeywords"], "product_search_keyword": ["keyword"]},
        }
        missed = []
        for product in every_row(self._client, "product", criteria):
            keywords = [row["keyword"] for row in product["searchKeywords"]]
            lacking = _words([product["name"] or ""]) - excluded - _words(keywords)
            if not keywords or any(len(word) >= shortest for word in lacking):
                missed.append(custom(product)[EXTERNAL_ID])
        return missed
