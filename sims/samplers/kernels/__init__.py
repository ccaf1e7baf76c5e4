"""What the compiled samplers are made of."""
