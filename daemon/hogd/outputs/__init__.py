"""Where results go: a module or folder for each output."""
