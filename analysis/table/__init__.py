"""The collapse of anyone's table, behind `critsweep fit`."""
