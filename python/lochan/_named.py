from typing import ClassVar


class Named:
    """Identified by its class alone, like a type or a transform without parameters."""

    _name: ClassVar[str]

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(type(self))
