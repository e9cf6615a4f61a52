"""The mathematics of fitting a decision rule."""
