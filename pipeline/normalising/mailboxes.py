"""The mailbox behind an address, which is what matching, blocklists and opt-outs all compare."""


def mailbox(email: str) -> str:
    """A normalised address without its +tag and, at Gmail, without its dots."""
    local, _, host = email.rpartition("@")
    local = local.partition("+")[0] or local
    if host in ("gmail.com", "googlemail.com"):
        return f"{local.replace('.', '')}@gmail.com"
    return f"{local}@{host}"
