"""Take a database's URL apart, so that nothing else need handle its password."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, unquote_to_bytes

from askew.errors import AskewError

_SCHEME = re.compile(r"([a-z][a-z0-9]+)(?:\+\w+)?://", re.I)  # SQLAlchemy adds a driver, as in postgresql+psycopg.
# A password runs to the last @ that is not in a parameter, since people leave its own @, / and ? unescaped.
_IN_LOGIN = re.compile(r"^([^:/?]*:)(?!\d+(?:[/,][^@]*)?\?\w+=)((?:(?!\?\w+=[^@]*@[^/]*$).)*)(?=@)", re.S)
_IN_PARAMETER = re.compile(r"([?&]\w*password=)((?:(?!&\w+=).)*)", re.S)


def is_url(data: Any) -> bool:
    return isinstance(data, str) and bool(_SCHEME.match(data))


def _split(url: str) -> tuple[str, str]:
    scheme = _SCHEME.match(url)
    assert scheme is not None
    return scheme[1].lower(), url[scheme.end() :]


def sqlite_file(url: str) -> Path | None:
    """As SQLAlchemy has it: sqlite:///shop.db is relative, and sqlite:////data/shop.db absolute."""
    scheme, rest = _split(url)
    if scheme != "sqlite":
        return None
    written = rest.removeprefix("/")
    literal = Path(written).expanduser()
    return literal if literal.is_file() else Path(unquote(written.partition("?")[0])).expanduser()


@dataclass(frozen=True)
class Server:
    """The address of a PostgreSQL server."""

    uri: str = field(repr=False)
    """As libpq takes it."""
    passwords: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, url: str) -> "Server":
        scheme, rest = _split(url)
        if scheme not in ("postgresql", "postgres"):
            raise AskewError(
                f"askew cannot read {scheme}:// addresses. Give a postgresql:// or sqlite:/// URL, a DuckDB relation, "
                "or a file on this machine."
            )
        passwords = []

        def escaped(found: re.Match[str]) -> str:
            safe = quote(unquote_to_bytes(found[2]), safe="")
            passwords.extend([found[2], unquote(found[2]), safe])
            return found[1] + safe

        rest = _IN_PARAMETER.sub(escaped, _IN_LOGIN.sub(escaped, rest))
        return cls(f"postgresql://{rest}", tuple(sorted(filter(None, passwords), key=len, reverse=True)))

    def without_passwords(self, message: str) -> str:
        for password in self.passwords:
            message = message.replace(password, "***")
        return message
