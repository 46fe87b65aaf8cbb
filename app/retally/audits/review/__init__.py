"""A team's review of failed outputs. Nothing here changes a score or an output."""
