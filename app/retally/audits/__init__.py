"""What users do. Pages, the API and the command line all call these modules."""
