"""Figures, the page, and text for a paper."""
