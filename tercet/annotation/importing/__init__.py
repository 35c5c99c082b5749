"""`import`: votes, finished labels and the rounds' own files, into a study."""
