"""Reads an XMP packet into a flat table."""

from collections import defaultdict
from xml.etree import ElementTree

from aerloom.errors import InputError
from aerloom.runtime.limits import MAX_XMP_BYTES, MAX_XMP_DEPTH

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"

Xmp = dict[str, dict[str, str]]
_Texts = dict[tuple[str, ...], list[str]]  # by the tags that lead to them


def parse_xmp(packet: bytes) -> Xmp:
    """Return values by namespace address (in lower case) and name.

    A structure's members are named `Parent/Child`, and a list's items are joined by commas.
    A damaged packet counts as none.
    """
    if len(packet) > MAX_XMP_BYTES:
        raise InputError(f"its XMP is over the limit of {MAX_XMP_BYTES // 10**6} MB")
    if b"<!DOCTYPE" in packet.replace(b"\0", b""):  # in UTF-16 too
        raise InputError("its XMP declares entities in a DTD, which can nest without limit; XMP allows none")
    try:
        root = ElementTree.fromstring(packet[max(packet.find(b"<"), 0) : packet.rfind(b">") + 1])
    except ElementTree.ParseError, LookupError, ValueError:  # the last two for an unknown encoding
        return {}
    texts: _Texts = defaultdict(list)
    for description in root.iterfind(f".//{_RDF}RDF/*" if root.tag != f"{_RDF}RDF" else "*"):
        _collect(description, (), texts, 1)
    values: Xmp = {}
    for path, own in texts.items():
        namespace = path[0].rpartition("}")[0].lstrip("{").lower()
        values.setdefault(namespace, {})["/".join(part.rpartition("}")[2] for part in path)] = ",".join(own)
    return values


def _collect(element: ElementTree.Element, parents: tuple[str, ...], texts: _Texts, depth: int) -> None:
    if depth > MAX_XMP_DEPTH:
        raise InputError(f"its XMP is nested deeper than the limit of {MAX_XMP_DEPTH} levels")
    path = parents if element.tag.startswith(_RDF) else (*parents, element.tag)
    for name, text in element.attrib.items():
        if not name.startswith(_RDF):
            texts[*path, name].append(text.strip())
    if path and element.text and element.text.strip():
        texts[path].append(element.text.strip())
    for child in element:
        _collect(child, path, texts, depth + 1)
