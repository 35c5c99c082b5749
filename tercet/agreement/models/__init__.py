"""How far a model's answers can stand in for people's votes."""
