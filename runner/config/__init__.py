"""What the user asked for: the sweep file, resolved into systems and methods."""
