"""Storm's explicit format, DRN: `header` and `states` read its two parts, and `reader` makes a specification."""
