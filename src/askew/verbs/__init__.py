"""What users ask for, one verb to a file."""
