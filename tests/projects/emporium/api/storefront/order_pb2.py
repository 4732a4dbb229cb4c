# Written by hand, in place of what protoc generates.
from types import SimpleNamespace as Order

__all__ = ["Order"]
