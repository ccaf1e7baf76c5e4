"""The default method's study, which chooses where to sample as it goes."""
