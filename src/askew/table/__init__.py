"""Any input to columns with roles."""
