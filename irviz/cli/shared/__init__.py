"""What the commands share. Each file beside this folder is one command."""
