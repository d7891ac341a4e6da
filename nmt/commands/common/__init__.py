"""Options, output, progress and reports that several commands share."""
