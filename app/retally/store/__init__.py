"""Tables and queries, the same on SQLite and Postgres. Each module holds the tables it queries."""
