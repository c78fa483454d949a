"""Read a table or a query from a database, through ADBC."""
