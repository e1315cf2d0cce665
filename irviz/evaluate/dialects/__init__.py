"""What ops mean, in a file for each dialect."""
