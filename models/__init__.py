"""All that answers questions about a lead, with its training, calibration and evaluation."""
