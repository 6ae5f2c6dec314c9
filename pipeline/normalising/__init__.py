"""One spelling for each value, so that leads, lists and stored people compare alike."""

from pipeline.normalising.consent import consent_value
from pipeline.normalising.countries import country_code
from pipeline.normalising.dates import moment
from pipeline.normalising.emails import email_address
from pipeline.normalising.employees import employee_count
from pipeline.normalising.field_names import field_name
from pipeline.normalising.free_mail import is_free_mail
from pipeline.normalising.hosts import host_and_parents, host_name
from pipeline.normalising.leads import normalise
from pipeline.normalising.mailboxes import mailbox
from pipeline.normalising.phones import phone_line, phone_number
from pipeline.normalising.sorting import DEEPEST_NESTING, storable_fields

__all__ = [
    "DEEPEST_NESTING",
    "consent_value",
    "country_code",
    "email_address",
    "employee_count",
    "field_name",
    "host_and_parents",
    "host_name",
    "is_free_mail",
    "mailbox",
    "moment",
    "normalise",
    "phone_line",
    "phone_number",
    "storable_fields",
]
