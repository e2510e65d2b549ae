"""A catalog behind a server that speaks Iceberg's REST protocol."""

from lochan.catalog import Catalog

__all__ = ["RestCatalog"]


class RestCatalog(Catalog):
    def __init__(self, name: str, **properties: object) -> None:
        super().__init__(name, **{**properties, "type": "rest"})
