"""Item ids: the MD5 of a prefix and the external id, as in Commerce Connect, so that no mapping table is needed."""

from hashlib import md5

PREFIXES = {
    "products": "Product_",
    "manufacturers": "Manufacturer_",
    "classifications": "ProductClassification_",
    "divisions": "Division_",
    "types": "ProductType_",
    "resources": "Resource_",
    "specifications": "Specification_",
    "folders": "Folder_",
}


def item_id(kind: str, external_id: str) -> str:
    return md5((PREFIXES[kind] + external_id).encode(), usedforsecurity=False).hexdigest()
