"""Evenhand: decisions about people that can be defended."""
