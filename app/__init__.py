"""Evenhand: decisions about people that can be defended."""

from importlib.metadata import version

__version__ = version("evenhand")
