"""Who answers the questions: the local model or a remote one, with a shadow beside it."""
