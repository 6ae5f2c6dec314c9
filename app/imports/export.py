"""A file to import, read through once so that all that is wrong with it as a whole is known before a row is stored."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from app.errors import InvalidError
from app.files import Row, UnreadableFileError, read_rows
from app.files.columns import mapped, survey
from app.imports.columns import FIELDS, Kind, field_of, kind_of, may_hide_opt_outs
from app.imports.owners import Mention, Owners
from app.imports.rows import Imported, mention, read_row
from pipeline.policy import Policy

_NEEDED = {
    "contacts": ("email", "phone", "external_id"),
    "opt-outs": ("email", "phone", "external_id"),
    "accounts": ("website", "company", "name"),
}


class Export:
    def __init__(
        self, path: Path, kind: Kind | None, columns: dict[str, str], owners: Mapping[str, str], policy: Policy
    ) -> None:
        if wrong := [field for field in columns.values() if not field_of(field)]:
            raise InvalidError(f'--map: an import has no field "{wrong[0]}". It has: {", ".join(FIELDS)}.')
        self._path, self._columns = path, columns
        mentions: Counter[Mention] = Counter()

        def count_owners(row: Row) -> None:
            mentions.update({mention(row, "owner"), mention(row, "account_owner")} - {()})

        self.total, headers = survey(path, columns, count_owners)
        self.kind = self._checked(kind or kind_of(headers), headers)
        self.unread_opt_outs = list(filter(may_hide_opt_outs, headers)) if self.kind == "contacts" else []
        self.owners = Owners(Counter() if self.kind == "opt-outs" else mentions, policy, owners)

    def __iter__(self) -> Iterator[Imported]:
        return (read_row(row, self.kind, self.owners) for row in mapped(read_rows(self._path), self._columns))

    def _checked(self, kind: Kind | None, headers: list[str]) -> Kind:
        if kind is None:
            raise UnreadableFileError(self._path, "holds only addresses", "Add --kind opt-outs, or --kind contacts")
        if headers and not any(field_of(header) in _NEEDED[kind] for header in headers):
            needed = _NEEDED[kind][0]
            remedy = f"Name it with --map, as in --map '{headers[0]}={needed}'"
            raise UnreadableFileError(self._path, f"no column holds the {needed}", remedy)
        return kind
