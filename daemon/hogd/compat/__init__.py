"""Stand-ins for classes of other libraries."""
