"""One module a command. Each has a `command`."""
