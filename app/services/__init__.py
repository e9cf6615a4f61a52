"""One module per use case: schemas in, arrays to the core, schemas out."""
