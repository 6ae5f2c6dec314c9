"""What all routes share: limits, errors, logging and the API docs."""
