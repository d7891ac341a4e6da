"""gettext catalogs and templates. Their syntax is parsed by `nmt.data.readers.po_parser`."""
