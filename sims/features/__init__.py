"""What is kept of a configuration: its local patterns."""
