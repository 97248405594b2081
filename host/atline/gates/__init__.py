"""Gates: limits on how unlike the references a spectrum may be."""
