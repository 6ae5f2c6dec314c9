"""Work that is committed with a decision and done later."""
