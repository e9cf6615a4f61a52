"""The Python client of Evenhand. Start with `evenhand.connect()`."""

from evenhand import requests, results
from evenhand.client import Client, connect
from evenhand.errors import EvenhandError, EvenhandWarning

__all__ = ["Client", "EvenhandError", "EvenhandWarning", "connect", "requests", "results"]
