"""Find the elements of an XML document by their offsets, so that it can be changed with all else left as written."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

_TAG = re.compile(rb"""<!--.*?-->|<(/?)(?:[\w.-]+:)?([\w.-]+)(?:[^>"']+|"[^"]*"|'[^']*')*+>""", re.DOTALL)


class UnsafeError(Exception):
    """The workbook cannot be edited without harm. The message completes "because"."""


class Splice(NamedTuple):
    """Put `text` in place of the bytes from `start` to `stop`."""

    start: int
    stop: int
    text: bytes = b""


def spliced(data: bytes, splices: Iterable[Splice]) -> bytes:
    """The splices are in order, and do not overlap."""
    pieces, at = list[bytes](), 0
    for start, stop, text in splices:
        pieces += (data[at:start], text)
        at = stop
    return b"".join([*pieces, data[at:]])


@cache
def attribute(name: str) -> re.Pattern[bytes]:
    """Finds an attribute in a tag, whatever its prefix. Group 2 is its value."""
    return re.compile(rb"""\s(?:[\w.-]+:)?%s\s*=\s*(["'])(.*?)\1""" % name.encode(), re.DOTALL)


def check_encoding(document: bytes) -> None:
    declared = attribute("encoding").search(document, 0, document.find(b"?>", 0, 200) + 1)
    if b"\0" in document[:4] or (declared and declared[2].lower() not in (b"utf-8", b"utf8")):
        raise UnsafeError("some of its XML is not in UTF-8")


def unescaped(text: bytes) -> str:
    return html.unescape(text.decode())


@dataclass(eq=False)
class Element:
    document: bytes
    name: str
    """Without its prefix."""
    parent: "Element | None"
    start: int
    content_start: int
    content_stop: int
    stop: int
    children: list["Element"] = field(default_factory=list)

    @property
    def text(self) -> bytes:
        return self.document[self.content_start : self.content_stop]

    @property
    def prefix(self) -> bytes:
        """With its colon, or empty."""
        return self.document[self.start + 1 : self.content_start].split()[0].rstrip(b"/>")[: -len(self.name)]

    def get(self, name: str) -> bytes:
        """An attribute as it is written, or nothing."""
        found = attribute(name).search(self.document, self.start, self.content_start)
        return found[2] if found else b""

    def with_attribute(self, name: str, value: bytes) -> Splice:
        if found := attribute(name).search(self.document, self.start, self.content_start):
            return Splice(*found.span(2), value)
        end = self.start + 1 + len(self.prefix) + len(self.name)
        return Splice(end, end, b' %s="%s"' % (name.encode(), value))

    def with_text(self, text: bytes) -> Splice:
        return Splice(self.content_start, self.content_stop, text)

    def find(self, *names: str) -> Iterator["Element"]:
        """The elements below this one that have one of these names, or all of them, in the document's order."""
        waiting = self.children[::-1]
        while waiting:
            element = waiting.pop()
            if not names or element.name in names:
                yield element
            waiting += element.children[::-1]

    def first(self, *names: str) -> "Element | None":
        return next(self.find(*names), None)


def parse(document: bytes, skipped: tuple[int, int] = (0, 0)) -> Element:
    """A nameless element that holds the document, less the bytes that are `skipped`.

    A tag that is never closed is allowed, because the drawings of notes have them.
    """
    top = current = Element(document, "", None, 0, 0, len(document), len(document))
    for span in ((0, skipped[0]), (skipped[1], len(document))):
        for tag in _TAG.finditer(document, *span):
            if tag[2] is None:
                continue
            name, (start, stop) = tag[2].decode(), tag.span()
            if not tag[1]:
                current.children.append(Element(document, name, current, start, stop, stop, stop))
                current = current if tag[0].endswith(b"/>") else current.children[-1]
                continue
            closed = current
            while closed.parent and closed.name != name:
                closed = closed.parent
            if closed.parent:
                closed.content_stop, closed.stop, current = start, stop, closed.parent
    return top


def contents(document: bytes, name: str) -> list[bytes]:
    """The content of each element of a name, where they are many and none lies within another."""
    return re.findall(
        rb"<(?:[\w.-]+:)?%s\b[^>]*?(?:/>|>(.*?)</(?:[\w.-]+:)?%s>)" % ((name.encode(),) * 2), document, re.S
    )
