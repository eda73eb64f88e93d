"""Products' parts as rows of the shop's entities. stored.py is the way back."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from synctune.targets.parts import PARTS
from synctune.targets.seams import Reference
from synctune.targets.shopware.artifacts import CATEGORY_KINDS
from synctune.targets.shopware.client import Row
from synctune.targets.shopware.namespace import EXTERNAL_ID, KIND, OWNER, Namespace
from synctune.targets.shopware.operations import Operations
from synctune.targets.shopware.values import (
    Pricing,
    long_text,
    put_options,
    put_stock,
    put_text,
    required_text,
    short_text,
)

Values: TypeAlias = tuple[Any, ...]
"""A row of a part, without `product_id` and `position`."""

COLUMNS = {part: [name for name in schema.names[1:] if name != "position"] for part, schema in PARTS.items()}
URI = "synctune_uri"
EMPTY_FILE = "synctune_empty_file"
RELATED = "synctune_related"

_EXTENSIONS = {"jpg", "jpeg", "png", "webp", "gif", "bmp", "tif", "tiff", "mp4", "webm", "pdf", "txt", "doc"}
"""Of those that a shop accepts by default."""


def left_over_field(part: str) -> str:
    """The custom field for a part's rows that have no native place, such as the same link for a second time."""
    return f"synctune_other_{part}"


class Upload(NamedTuple):
    product_id: str
    media_id: str
    extension: str
    content: bytes


class Claim(NamedTuple):
    """A product number, the row that is to have it, and that row's top-level product."""

    number: str
    shop_id: str
    product_id: str


@dataclass
class _Product:
    id: str
    row: Row
    holders: dict[str, Row] = field(default_factory=dict)
    """The product's and its variants' rows, by variant id."""
    rows: list[Row] = field(default_factory=list)
    """The same, and any variant that repeats an id."""


def _by_product(part: str, table: pa.Table) -> dict[str, list[Values]]:
    rows = defaultdict(list)
    values = zip(*(table[name].to_pylist() for name in COLUMNS[part]), strict=True)
    for product_id, row in zip(table["product_id"].to_pylist(), values, strict=True):
        rows[product_id].append(row)
    return rows


class Payload:
    """The upserts for a batch, the artifacts that they name, and the files to upload afterwards."""

    def __init__(self, namespace: Namespace, pricing: Pricing, parts: Mapping[str, pa.Table]) -> None:
        self.operations = Operations()
        self.named: set[Reference] = set()
        self.uploads: list[Upload] = []
        self.claims: dict[str, Claim] = {}
        """By product number in lower case, since the shop ignores case."""
        self._namespace = namespace
        self._pricing = pricing
        self._artifact_ids: dict[Reference, str] = {}
        self._option_ids: dict[tuple[str, str], str] = {}
        self._parts = {part: _by_product(part, table) for part, table in parts.items()}
        # Products claim their numbers before any variant does.
        claims = [self._claim(key, namespace.product_id(key), key) for key in self._parts["products"]]
        for claim in claims:
            self._add_product(claim, *self._parts["products"][claim.product_id][-1])

    def _claim(self, external_id: str, shop_id: str, product_id: str) -> Claim:
        number = self._namespace.number(external_id, shop_id)
        if number.lower() in self.claims:
            number = self._namespace.spare_number(external_id, shop_id)
        return self.claims.setdefault(number.lower(), Claim(number, shop_id, product_id))

    def _add_product(self, claim: Claim, name: str, description: str) -> None:
        number, shop_id, product_id = claim
        row: Row = {
            "id": shop_id,
            "productNumber": number,
            "taxId": self._pricing.tax_id,
            "customFields": self._namespace.marks(product_id),
        }
        put_text(row, "name", name, required_text)
        put_text(row, "description", description, long_text)
        self.operations.upsert("product", row, product_id)
        product = _Product(product_id, row, {"": row}, [row])
        given = {part: rows.get(product_id, []) for part, rows in self._parts.items()}
        self._add_variants(product, given["variants"])
        left_over = {"prices": self._add_prices(product, given["prices"])}
        left_over["stock"] = self._add_stock(product, given["stock"])
        if "manufacturers" in given:
            first = given["manufacturers"][:1]
            row["manufacturerId"] = self._artifact("manufacturers", *first[0]) if first else None
            left_over["manufacturers"] = given["manufacturers"][1:]
        for kind in CATEGORY_KINDS:
            if kind in given:
                left_over[kind] = [
                    values
                    for values in given[kind]
                    if not self.operations.link("product_category", shop_id, self._artifact(kind, *values))
                ]
        if "specifications" in given:
            left_over["specifications"] = self._add_properties(product, given["specifications"])
        if "resources" in given:
            self._add_media(product, given["resources"], dict(given.get("media", [])))
        if "relations" in given:
            self._add_cross_sellings(product, given["relations"])
        row["customFields"].update({left_over_field(part): rows or None for part, rows in left_over.items()})

    def _artifact(self, kind: str, artifact_id: str) -> str:
        reference = (kind, artifact_id)
        if reference not in self._artifact_ids:
            self._artifact_ids[reference] = self._namespace.id(*reference)
            self.named.add(reference)
        return self._artifact_ids[reference]

    def _option(self, group_id: str, value: str) -> str:
        if (group_id, value) not in self._option_ids:
            option_id = self._option_ids[group_id, value] = self._namespace.id("option", group_id, value)
            row = {"id": option_id, "groupId": group_id, "customFields": {OWNER: self._namespace.owner}}
            put_text(row, "name", value, required_text)
            self.operations.upsert("property_group_option", row)
        return self._option_ids[group_id, value]

    def _option_group(self, name: str) -> str:
        """Variants' options have groups of their own, which stay when a specification of the same name goes."""
        if ("options", name) not in self._artifact_ids:
            group_id = self._artifact_ids["options", name] = self._namespace.id("options", name)
            marks = {**self._namespace.marks(name), KIND: "options"}
            self.operations.upsert(
                "property_group", {"id": group_id, "name": required_text(name), "customFields": marks}
            )
        return self._artifact_ids["options", name]

    def _add_variants(self, product: _Product, variants: list[Values]) -> None:
        repeats: Counter[str] = Counter()
        option_ids: dict[str, None] = {}
        for variant_id, name, options in variants:
            shop_id = self._namespace.id("variant", product.id, variant_id, repeats[variant_id])
            repeats[variant_id] += 1
            row: Row = {
                "id": shop_id,
                "parentId": product.row["id"],
                "productNumber": self._claim(variant_id, shop_id, product.id).number,
                "customFields": {OWNER: self._namespace.owner, EXTERNAL_ID: variant_id},
            }
            put_text(row, "name", name, short_text)
            for group, value in put_options(row, options, variant_id).items():
                option_id = self._option(self._option_group(group), value)
                option_ids[option_id] = None
                self.operations.link("product_option", shop_id, option_id)
            self.operations.upsert("product", row, product.id)
            product.holders.setdefault(variant_id, row)
            product.rows.append(row)
        for option_id in option_ids:
            setting = {
                "id": self._namespace.id("configurator", product.id, option_id),
                "productId": product.row["id"],
                "optionId": option_id,
                "customFields": {OWNER: self._namespace.owner},
            }
            self.operations.upsert("product_configurator_setting", setting, product.id)

    def _share_out(self, product: _Product, rows: list[Values]) -> tuple[dict[str, list[Any]], list[Values]]:
        """Rows by the shop's id of their product or variant, and those whose variant does not exist."""
        shares = defaultdict(list)
        left_over = []
        for values in rows:
            if holder := product.holders.get(values[0]):
                shares[holder["id"]].append(values[1:])
            else:
                left_over.append(values)
        return shares, left_over

    def _add_prices(self, product: _Product, prices: list[Values]) -> list[Values]:
        shares, left_over = self._share_out(product, prices)
        for row in product.rows:
            variant_id = "" if row is product.row else row["customFields"][EXTERNAL_ID]
            left_over += [(variant_id, *price) for price in self._pricing.put(row, shares[row["id"]])]
        return left_over

    def _add_stock(self, product: _Product, stock: list[Values]) -> list[Values]:
        shares, left_over = self._share_out(product, stock)
        for row in product.rows:
            put_stock(row, shares[row["id"]])
        return left_over

    def _add_properties(self, product: _Product, specifications: list[Values]) -> list[Values]:
        left_over: list[Values] = []
        for variant_id, key, value in specifications:
            holder = product.holders.get(variant_id)
            option_id = self._option(self._artifact("specifications", key), value)
            if holder is None or not self.operations.link("product_property", holder["id"], option_id):
                left_over.append((variant_id, key, value))
        return left_over

    def _add_media(self, product: _Product, resources: list[Values], contents: dict[str, bytes]) -> None:
        """Each product has its own copy of a file, so that deleting one product never affects another."""
        for row in product.rows:
            row["coverId"] = None
        owner = self._namespace.owner
        for position, (variant_id, kind, uri) in enumerate(resources):
            media_id = self._namespace.id("media", product.id, uri)
            if not self.operations.has("media", media_id):
                marks: Row = {OWNER: owner, URI: uri}
                self.operations.upsert("media", {"id": media_id, "customFields": marks}, product.id)
                if uri in contents:
                    # The shop refuses a file without content.
                    marks[EMPTY_FILE] = not contents[uri]
                if contents.get(uri):
                    self.uploads.append(Upload(product.id, media_id, _extension(kind, uri), contents[uri]))
            holder = product.holders.get(variant_id, product.row)
            link_id = self._namespace.id("product_media", holder["id"], media_id, position)
            link = {"id": link_id, "productId": holder["id"], "mediaId": media_id, "position": position}
            link["customFields"] = {OWNER: owner, KIND: kind, EXTERNAL_ID: variant_id}
            self.operations.upsert("product_media", link, product.id)
            if kind == "image" and holder["coverId"] is None:
                holder["coverId"] = link_id

    def _add_cross_sellings(self, product: _Product, relations: list[Values]) -> None:
        """A dynamic group names its products in a filter. Unlike an assignment, that holds before they exist."""
        by_kind = defaultdict(list)
        for kind, related_id in relations:
            by_kind[kind].append(related_id)
        for position, (kind, related_ids) in enumerate(by_kind.items()):
            shop_id = self._namespace.id("relation", product.id, kind)
            marks = {OWNER: self._namespace.owner, KIND: kind, RELATED: related_ids}
            rows: dict[str, Row] = {
                "product_stream": {
                    "name": required_text(f"{product.row['productNumber']}: {kind}"),
                    "customFields": marks,
                },
                "product_stream_filter": {
                    "productStreamId": shop_id,
                    "type": "equalsAny",
                    "field": "id",
                    "value": "|".join(map(self._namespace.product_id, related_ids)),
                },
                "product_cross_selling": {
                    "productId": product.row["id"],
                    "productStreamId": shop_id,
                    "name": required_text(kind),
                    "type": "productStream",
                    "position": position,
                    "limit": len(related_ids),
                    "active": True,
                },
            }
            for entity, row in rows.items():
                self.operations.upsert(entity, {"id": shop_id, **row}, product.id)


def _extension(kind: str, uri: str) -> str:
    suffix = PurePosixPath(uri.partition("?")[0]).suffix.removeprefix(".").lower()
    return suffix if suffix in _EXTENSIONS else "jpg" if kind == "image" else "pdf"
