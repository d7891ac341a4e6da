"""The command line. Each module parses the options of one command and prints its result."""
