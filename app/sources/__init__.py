"""Taking leads from the webhooks of forms, advertising platforms, mail services and CRMs."""
