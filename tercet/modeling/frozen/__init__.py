"""The three phases of Pujari et al. (2022), on the features of a frozen language model."""
