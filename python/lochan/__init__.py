"""Read and write lakehouse tables with no JVM. The modules follow PyIceberg's."""

from lochan import _native, catalog, exceptions, iceberg, ray
from lochan._paths import open, write
from lochan.catalog import load_catalog

__version__ = _native.version()
__all__ = ["catalog", "exceptions", "iceberg", "load_catalog", "open", "ray", "write"]
