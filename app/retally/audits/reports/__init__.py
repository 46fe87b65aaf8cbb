"""What a report says, and the matrix as a table for a paper. web/reporting.py renders a report."""
