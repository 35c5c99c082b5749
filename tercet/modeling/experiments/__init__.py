"""Experiments: models × methods × seeds × a grid, from a TOML file to the tables of a paper."""
