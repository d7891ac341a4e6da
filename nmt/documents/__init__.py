"""Translation of PO catalogs, XLIFF, subtitles and HTML fragments.

The libraries for these formats serialize the whole file again. Here each format records edits to
the original text, so every other byte is preserved. `formats.DocumentFormat` is the interface.
"""
