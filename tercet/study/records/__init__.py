"""What the store holds. Each module reads and writes one kind of record."""
