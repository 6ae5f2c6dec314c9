"""A module for each kind of source. `type:` in the config file picks one."""

from app.sources.vendors.form import Form
from app.sources.vendors.google_ads import GoogleAds
from app.sources.vendors.hubspot import HubSpotApp, HubSpotWorkflow
from app.sources.vendors.meta import MetaLeadAds
from app.sources.vendors.postmark import Postmark
from app.sources.vendors.salesforce import OutboundMessages
from app.sources.vendors.standard import StandardWebhooks
from app.sources.vendors.tally import Tally
from app.sources.vendors.typeform import Typeform
from app.sources.vendors.webflow import Webflow

SourceSettings = (
    Form
    | StandardWebhooks
    | HubSpotApp
    | HubSpotWorkflow
    | OutboundMessages
    | Typeform
    | Tally
    | Webflow
    | GoogleAds
    | MetaLeadAds
    | Postmark
)
