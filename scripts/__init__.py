"""Programs that write the generated files. `make generate` runs them."""
