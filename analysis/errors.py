"""The user's error, for the folders above analysis. Light: it imports no pandas."""

from store.errors import UserError, unknown

__all__ = ["UserError", "unknown"]
