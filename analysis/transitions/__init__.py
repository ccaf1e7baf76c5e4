"""Where a transition lies, of which kind it is, and its exponents."""
