"""The default method's analysis: from motif histograms to a critical point, ν and the order."""
