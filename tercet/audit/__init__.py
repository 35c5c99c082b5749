"""The checks of labelled data. Import, `audit`, releases and training all use these."""
