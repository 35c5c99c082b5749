"""What every stage shares: schemes, text keys, tables, submissions and errors."""
