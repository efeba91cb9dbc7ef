"""A store's documents: the attributes of Zarr groups, with a checksum."""

import json
from typing import Any, NamedTuple

from varimp.base.keys import digest


class Document(NamedTuple):
    attributes: dict[str, Any]  # without the checksum
    checksum: str
    is_checked: bool  # False where it carried no checksum, as in format 1


def _group(attributes: dict[str, Any]) -> dict[str, Any]:
    return {"zarr_format": 3, "node_type": "group", "attributes": attributes}


def document_of(attributes: dict[str, Any]) -> Document:
    """As it will be read back, with lists for tuples."""
    plain = json.loads(json.dumps(attributes))
    return Document(plain, digest(plain), is_checked=True)


def encoded(document: Document) -> bytes:
    return json.dumps(_group(document.attributes | {"checksum": document.checksum})).encode()


def decoded(content: bytes | None) -> Document | None:
    """None where it is missing or damaged."""
    try:
        group = json.loads(content or b"")
        attributes = dict(group["attributes"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    if "checksum" not in attributes:
        return Document(attributes, digest(attributes), is_checked=False)
    if group != _group(attributes) or attributes.pop("checksum") != (checksum := digest(attributes)):
        return None
    return Document(attributes, checksum, is_checked=True)
