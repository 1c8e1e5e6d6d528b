"""Reads an XMP packet into a flat table."""

from xml.etree import ElementTree

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"

Xmp = dict[str, dict[str, str]]


def parse_xmp(packet: bytes) -> Xmp:
    """Return values by namespace address (in lower case) and name.

    A structure's members are named `Parent/Child`, and a list's items are joined by commas.
    A damaged packet counts as none, as does one with a DTD, which XMP forbids.
    """
    if b"<!DOCTYPE" in packet:
        return {}
    values: Xmp = {}
    try:
        root = ElementTree.fromstring(packet[max(packet.find(b"<"), 0) : packet.rfind(b">") + 1])
        for description in root.iterfind(f".//{_RDF}RDF/*" if root.tag != f"{_RDF}RDF" else "*"):
            _collect(description, [], values)
    except (ElementTree.ParseError, RecursionError):
        return {}
    return values


def _collect(element: ElementTree.Element, parents: list[str], values: Xmp) -> None:
    path = parents if element.tag.startswith(_RDF) else [*parents, element.tag]
    for name, text in element.attrib.items():
        if not name.startswith(_RDF):
            _store([*path, name], text, values)
    if path and element.text and element.text.strip():
        _store(path, element.text, values)
    for child in element:
        _collect(child, path, values)


def _store(path: list[str], text: str, values: Xmp) -> None:
    namespace = path[0].rpartition("}")[0].lstrip("{").lower()
    name = "/".join(part.rpartition("}")[2] for part in path)
    table = values.setdefault(namespace, {})
    table[name] = f"{table[name]},{text.strip()}" if name in table else text.strip()
