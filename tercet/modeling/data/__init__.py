"""From a data set's files to a corpus that is safe to learn from."""
