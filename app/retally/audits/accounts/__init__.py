"""People on a shared server: how they get an account, sign in, and come to belong to audits."""
