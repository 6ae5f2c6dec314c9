class EmbeddedPostgresError(Exception):
    """The embedded PostgreSQL cannot be used. The message gives the cause and the remedy."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause.strip()}\n{remedy}, or set LEADGATE_DATABASE_URL to use a PostgreSQL of your own.")
