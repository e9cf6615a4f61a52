"""Charts as inline SVG. Importing any of these modules imports matplotlib."""
