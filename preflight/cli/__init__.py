"""Arguments and exit status: the only code that prints, writes files or reads the clock."""
