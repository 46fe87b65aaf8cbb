"""An audit as one file, and such a file as a new audit. docs/verifying.md gives the format."""
