"""Works out what a release will hold, and whether it may be made."""
