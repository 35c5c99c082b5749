"""A reading must survive its own result. These checks stop one that has a plausible rival."""
