"""Whether people who share an attribute label differently from the rest."""
