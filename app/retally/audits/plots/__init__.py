"""Plotly figures as plain dicts, for pages and reports alike. static/js/plots.js draws them."""
