"""Changing how an audit is counted: drafts, previews, contracts, guards and the ledger."""
