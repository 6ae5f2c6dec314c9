"""The active model: its versions, and training and evaluating from the command line."""
