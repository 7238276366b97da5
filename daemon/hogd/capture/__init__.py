"""Files, folders and cameras as upright grey frames with their times."""
