"""The pure core: what a lead is, what a policy says, and what follows from the two. No I/O and no clock."""
