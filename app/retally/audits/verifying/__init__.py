"""Rechecking an audit: its hashes, its ledger, and that its counts follow from its outputs."""

from retally.audits.verifying.examination import examine, verify
from retally.audits.verifying.holdings import Holdings
from retally.audits.verifying.results import Check, Verification

__all__ = ["Check", "Holdings", "Verification", "examine", "verify"]
