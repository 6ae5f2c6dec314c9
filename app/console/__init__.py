"""The pages for sales ops and auditors. They call the features' services, and decide nothing themselves."""
