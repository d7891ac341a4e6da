"""Text processing: normalization, segmentation, masking, tokenization and verification."""
