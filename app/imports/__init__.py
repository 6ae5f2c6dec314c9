"""Loading existing contacts, account owners and opt-out lists."""
