"""The errors Lochan raises, with PyIceberg's names and hierarchy.

A wrong argument, statement or value is a `ValueError`, a failed read or write an `OSError`, and a
feature that Lochan refuses by name a `NotImplementedError`.
"""

__all__ = [
    "AuthorizationExpiredError",
    "BadRequestError",
    "CommitFailedException",
    "CommitStateUnknownException",
    "ConditionalCheckFailedException",
    "DynamoDbError",
    "ForbiddenError",
    "GenericDynamoDbError",
    "NamespaceAlreadyExistsError",
    "NamespaceNotEmptyError",
    "NoSuchIcebergTableError",
    "NoSuchIdentifierError",
    "NoSuchNamespaceError",
    "NoSuchPlanTaskError",
    "NoSuchPropertyException",
    "NoSuchTableError",
    "NoSuchViewError",
    "NotInstalledError",
    "OAuthError",
    "RESTError",
    "ResolveError",
    "ServerError",
    "ServiceUnavailableError",
    "SignError",
    "TableAlreadyExistsError",
    "TooManyRequestsError",
    "UnauthorizedError",
    "ValidationError",
    "ValidationException",
    "ViewAlreadyExistsError",
    "WaitingForLockException",
]


class NoSuchTableError(Exception):
    """The table does not exist."""


class NoSuchIcebergTableError(NoSuchTableError):
    """The catalog's entry is not an Iceberg table."""


class NoSuchNamespaceError(Exception):
    """The namespace does not exist."""


class NoSuchViewError(Exception):
    """The view does not exist."""


class NoSuchIdentifierError(Exception):
    """Nothing has this name."""


class NoSuchPlanTaskError(Exception):
    """The server does not know the planning task."""


class NoSuchPropertyException(Exception):
    """A needed property is not set."""


class TableAlreadyExistsError(Exception):
    """A table has this name already."""


class ViewAlreadyExistsError(Exception):
    """A view has this name already."""


class NamespaceAlreadyExistsError(Exception):
    """A namespace has this name already."""


class NamespaceNotEmptyError(Exception):
    """The namespace still holds tables."""


class CommitFailedException(Exception):
    """Another writer won, and nothing was committed. Refresh the table and try again."""


class WaitingForLockException(Exception):
    """Another writer holds the lock."""


class ValidationError(Exception):
    """A definition is not valid, or a file is truncated or damaged."""


class ValidationException(Exception):
    """A change does not agree with the table's state."""


class ResolveError(Exception):
    """One type cannot be read as another."""


class NotInstalledError(Exception):
    """The call needs a package that is not installed."""


class SignError(Exception):
    """A request could not be signed."""


class RESTError(Exception):
    """A catalog server's answer was an error."""


class BadRequestError(RESTError):
    """The server refused the request as malformed."""


class UnauthorizedError(RESTError):
    """The server wants credentials."""


class ForbiddenError(RESTError):
    """The credentials do not allow this."""


class AuthorizationExpiredError(RESTError):
    """The credentials have expired."""


class OAuthError(RESTError):
    """No token could be had."""


class TooManyRequestsError(RESTError):
    """The server asks for fewer requests."""


class ServiceUnavailableError(RESTError):
    """The server is not ready."""


class ServerError(RESTError):
    """The server failed."""


class CommitStateUnknownException(RESTError):
    """The commit may have landed. Refresh the table and look before repeating it."""


class DynamoDbError(Exception):
    """DynamoDB failed."""


class ConditionalCheckFailedException(DynamoDbError):
    """A conditional write to DynamoDB lost."""


class GenericDynamoDbError(DynamoDbError):
    """Any other failure of DynamoDB."""
