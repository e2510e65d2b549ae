"""What the library has to say, as exceptions, warnings and log records."""

from __future__ import annotations

import inspect
import warnings

from lochan import exceptions


class ConflictError(exceptions.CommitFailedException, exceptions.ValidationException):
    """PyIceberg raises either of these for a conflict, so scripts catch either."""


class SignInError(exceptions.UnauthorizedError, exceptions.OAuthError):
    """PyIceberg raises either of these for credentials that are turned down."""


# By lochan_status.
_ERRORS: dict[int, type[Exception]] = {
    1: ValueError,
    2: NotImplementedError,
    3: exceptions.ValidationError,
    4: OSError,
    5: MemoryError,
    6: InterruptedError,
    7: ConflictError,
    8: exceptions.CommitStateUnknownException,
    9: FileNotFoundError,
    10: exceptions.NoSuchTableError,
    11: exceptions.NoSuchNamespaceError,
    12: exceptions.TableAlreadyExistsError,
    13: exceptions.NamespaceAlreadyExistsError,
    14: exceptions.NamespaceNotEmptyError,
    15: SignInError,
    16: exceptions.ForbiddenError,
}


def error(status: int, message: str) -> Exception:
    return _ERRORS.get(status, RuntimeError)(message)


def notice(message: str) -> None:
    """Warns at the user's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "lochan":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)


def summary(message: str | None) -> None:
    if message:
        import logging

        logging.getLogger("lochan").info("%s", message)
