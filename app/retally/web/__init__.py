"""Pages, the JSON API and sign-in. A route checks access, calls `audits` and renders."""
