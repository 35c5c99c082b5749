"""Label Studio: the local server, and one project per annotator."""
