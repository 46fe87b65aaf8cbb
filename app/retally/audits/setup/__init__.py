"""Setting up an import: a proposed spec, a preview of it, and the import that it starts."""
