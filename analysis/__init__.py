"""From network outputs to critical points, exponents, figures and the report."""
