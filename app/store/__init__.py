"""PostgreSQL, which holds all state."""
