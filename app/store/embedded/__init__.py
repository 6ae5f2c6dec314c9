"""A private PostgreSQL in the data folder, for when no database URL is given."""

from app.store.embedded.errors import EmbeddedPostgresError
from app.store.embedded.folder import has_cluster
from app.store.embedded.sharing import embedded_postgres

__all__ = ["EmbeddedPostgresError", "embedded_postgres", "has_cluster"]
