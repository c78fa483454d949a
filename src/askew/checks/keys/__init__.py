"""Judge a value against its own customer, patient or product."""
