"""The catalog in a SQLite file, which PyIceberg can share."""

from lochan.catalog import Catalog

__all__ = ["SqlCatalog"]


class SqlCatalog(Catalog):
    def __init__(self, name: str, **properties: object) -> None:
        super().__init__(name, **{**properties, "type": "sql"})
