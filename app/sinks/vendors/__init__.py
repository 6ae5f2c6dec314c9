"""A module for each kind of sink. `type:` in the config file picks one."""

from app.sinks.vendors.hubspot import HubSpotSink
from app.sinks.vendors.salesforce import SalesforceSink
from app.sinks.vendors.slack import SlackSink
from app.sinks.vendors.webhook import WebhookSink

SinkSettings = WebhookSink | SlackSink | HubSpotSink | SalesforceSink
